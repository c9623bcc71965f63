package access

import (
	"context"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/visibility"
)

func (p *Policy) addLabels(ctx context.Context, labels []string) error {
	var mutations []*colstore.Mutation
	for _, label := range labels {
		if !isName(label) {
			return invalid("the label %.64q is not 1 to %d bytes of text without spaces around it", label, maxNameSize)
		}
		mutations = append(mutations, put(colstore.NewMutation([]byte(label)), labelsFamily, nil, ""))
	}
	return p.change(ctx, mutations...)
}

// setHeld gives labels to a grantee, or takes them away.
func (p *Policy) setHeld(ctx context.Context, grantee string, labels []string, held bool) error {
	if err := checkGrantee(grantee); err != nil {
		return err
	}
	if err := p.state.Load().checkDefined(labels); err != nil || len(labels) == 0 {
		return err
	}
	m := colstore.NewMutation([]byte(grantee))
	for _, label := range labels {
		if held {
			put(m, heldFamily, []byte(label), "")
		} else {
			m.DeleteColumn(heldFamily, []byte(label))
		}
	}
	return p.change(ctx, m)
}

func (s *state) checkDefined(labels []string) error {
	for _, label := range labels {
		if _, defined := slices.BinarySearch(s.labels, label); !defined {
			return invalid("the label %.64q is not defined; an admin defines it with add_labels", label)
		}
	}
	return nil
}

// authorizations returns those with which the caller reads. Of what it asked for, only
// the Labels count: unless nil, they narrow what it holds.
func (c caller) authorizations(asked visibility.Authorizations) visibility.Authorizations {
	held := visibility.Authorizations{All: c.rights(Global())&Admin != 0}
	if !held.All {
		for h := range c.policy.holdings(c.who) {
			held.Labels = append(held.Labels, h.labels...)
		}
		slices.Sort(held.Labels)
		held.Labels = slices.Compact(held.Labels)
	}
	if asked.Labels != nil {
		return held.Narrow(asked.Labels)
	}
	return held
}

// checkExpression refuses one that is malformed or has a label that is not defined.
func (s *state) checkExpression(text string) error {
	if text == "" {
		return nil
	}
	expression, err := visibility.Parse(text)
	if err != nil {
		return invalid("%v", err)
	}
	return s.checkDefined(expression.Labels())
}

// authorized returns a copy of m that reads as the caller may.
func (c caller) authorized(m *colstore.Mutation) *colstore.Mutation {
	own := *m
	own.Authorizations = c.authorizations(m.Authorizations)
	return &own
}
