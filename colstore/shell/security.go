package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/shell/internal/syntax"
)

// controlled is a command on grants or labels.
func controlled(run func(*Shell, context.Context, access.Control, *request) error) handler {
	return func(s *Shell, ctx context.Context, r *request) error {
		control, ok := s.svc.(access.Control)
		if !ok {
			return errors.New("these tables have no access control")
		}
		return run(s, ctx, control, r)
	}
}

// scope reads the SCOPE, a table or an @namespace, and the FAMILY.
func (r *request) scope() (access.Scope, error) {
	namespace, isNamespace := strings.CutPrefix(r.args["SCOPE"], "@")
	table := access.Family(r.args["SCOPE"], strings.TrimSuffix(r.args["FAMILY"], ":"))
	switch {
	case len(r.rest) > 0:
		return access.Scope{}, errors.New("the narrowest scope is a family; for single columns or cells, use visibility labels")
	case !r.has("SCOPE"):
		return access.Global(), nil
	case isNamespace && r.has("FAMILY"):
		return access.Scope{}, errors.New("a family belongs to a table, not to a namespace")
	case isNamespace && namespace != "":
		return access.Namespace(namespace), nil
	case isNamespace || table.Namespace == "" || table.Table == "" || r.has("FAMILY") && table.Family == "":
		return access.Scope{}, errors.New("the name of a namespace, table or family is empty") // and must not widen the scope
	}
	r.table = table.TableName()
	return table, nil
}

func (s *Shell) grant(ctx context.Context, control access.Control, r *request) error {
	rights, err := access.ParseRights(r.args["RIGHTS"])
	if err != nil {
		return err
	}
	if rights == 0 {
		return errors.New("give at least one of R, W, C and A; revoke takes rights away")
	}
	scope, err := r.scope()
	if err != nil {
		return err
	}
	return control.Grant(ctx, access.Grant{Grantee: r.args["GRANTEE"], Scope: scope, Rights: rights})
}

// revoke shows what is left around the scope, which it does not take away.
func (s *Shell) revoke(ctx context.Context, control access.Control, r *request) error {
	scope, err := r.scope()
	if err != nil {
		return err
	}
	grantee := r.args["GRANTEE"]
	before, err := control.Grants(ctx)
	if err == nil {
		err = control.Grant(ctx, access.Grant{Grantee: grantee, Scope: scope})
	}
	if err != nil {
		return err
	}
	before = slices.DeleteFunc(before, func(g access.Grant) bool { return g.Grantee != grantee })
	if !slices.ContainsFunc(before, func(g access.Grant) bool { return g.Scope == scope }) {
		s.say("%s had no grant on %s", grantee, scope)
	}
	for _, g := range before {
		if g.Scope != scope && (g.Scope.Contains(scope) || scope.Contains(g.Scope)) {
			s.say("%s keeps %s on %s", grantee, g.Rights, g.Scope)
		}
	}
	return nil
}

func (s *Shell) userPermission(ctx context.Context, control access.Control, r *request) error {
	pattern, byNamespace := strings.CutPrefix(r.args["REGEX"], "@")
	if r.has("REGEX") {
		r.args["REGEX"] = pattern
	}
	matches, err := r.matcher()
	if err != nil {
		return err
	}
	grants, err := control.Grants(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"GRANTEE", "RIGHTS", "SCOPE"}}
	for _, g := range grants {
		onTable := g.Scope.Table != ""
		if !r.has("REGEX") ||
			byNamespace && !onTable && g.Scope != access.Global() && matches(g.Scope.Namespace) ||
			!byNamespace && onTable && matches(g.Scope.TableName()) {
			rows = append(rows, []string{g.Grantee, g.Rights.String(), g.Scope.String()})
		}
	}
	s.sayTable(rows)
	return nil
}

func (s *Shell) whoAmI(ctx context.Context, control access.Control, _ *request) error {
	who, err := control.WhoAmI(ctx)
	switch {
	case err != nil:
		return err
	case who.Name == access.System.Name:
		s.say("nobody in particular: authentication is off, and everything is allowed")
	case who.Superuser:
		s.say("%s (superuser)", who.Name)
	default:
		s.say("%s", who.Name)
	}
	if len(who.Groups) > 0 {
		s.say("    groups: %s", strings.Join(who.Groups, ", "))
	}
	return nil
}

// labelList is an option that takes a label, or a list of them which may be empty.
func labelList(dst *[]string) option {
	return func(v syntax.Value) error {
		*dst = append([]string{}, *dst...)
		return each(func(label string) error {
			*dst = append(*dst, label)
			return nil
		})(v)
	}
}

func (r *request) labels() (labels []string, _ error) {
	for _, v := range r.rest {
		if err := labelList(&labels)(v); err != nil {
			return nil, fmt.Errorf("LABELS: %w", err)
		}
	}
	if len(labels) == 0 {
		return nil, errors.New("name the labels, as in ['hr', 'audit']")
	}
	return labels, nil
}

func (s *Shell) addLabels(ctx context.Context, control access.Control, r *request) error {
	labels, err := r.labels()
	if err != nil {
		return err
	}
	return control.AddLabels(ctx, labels...)
}

func (s *Shell) listLabels(ctx context.Context, control access.Control, r *request) error {
	matches, err := r.matcher()
	if err != nil {
		return err
	}
	labels, err := control.Labels(ctx)
	if err == nil {
		s.sayList("LABEL", slices.DeleteFunc(labels, func(label string) bool { return !matches(label) }))
	}
	return err
}

func changeAuths(change func(access.Control, context.Context, string, ...string) error) handler {
	return controlled(func(_ *Shell, ctx context.Context, control access.Control, r *request) error {
		labels, err := r.labels()
		if err != nil {
			return err
		}
		return change(control, ctx, r.args["GRANTEE"], labels...)
	})
}

func (s *Shell) getAuths(ctx context.Context, control access.Control, r *request) error {
	labels, err := control.Auths(ctx, r.args["GRANTEE"])
	if err == nil {
		s.sayList("LABEL", labels)
	}
	return err
}
