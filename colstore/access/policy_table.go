package access

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// TableName is where a policy is stored, as docs/formats/grants.md describes. The
// table is made when it is first needed.
const TableName = serverNamespace + ":acl"

const (
	grantsFamily  = "grants"  // row: grantee; qualifier: scope; value: rights
	heldFamily    = "held"    // row: grantee; qualifier: label
	labelsFamily  = "labels"  // row: label
	orphansFamily = "orphans" // row: snapshot; qualifier: when it was taken; value: heir

	formatKey, formatVersion = "format", "1"

	maxNameSize = 256 // of a user, group or label
)

// OpenPolicy reads the policy that is stored in tables, which must be unguarded, and
// which no other process changes.
func OpenPolicy(ctx context.Context, tables service.Service) (*Policy, error) {
	return OpenSharedPolicy(ctx, tables, nil)
}

// OpenSharedPolicy is OpenPolicy for a node that has peers, unless those are nil. The
// policy must be closed.
func OpenSharedPolicy(ctx context.Context, tables service.Service, peers Peers) (*Policy, error) {
	p := &Policy{tables: tables, peers: peers, turn: make(chan struct{}, 1)}
	p.life, p.end = context.WithCancel(context.WithoutCancel(ctx))
	p.poller, p.expiry = stoppedTimer(p.poll), stoppedTimer(func() {})
	p.state.Store(&state{})
	if peers != nil {
		peers.Listen(func() { _ = p.takeUpChange() }) // a policy in doubt obeys the change too
	}
	if err := p.Reload(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (s *state) read(ctx context.Context, tables service.Service) error {
	description, err := tables.Outline(ctx, TableName)
	if err != nil {
		return err
	}
	if version := description.Schema.Metadata[formatKey]; version != formatVersion {
		return fmt.Errorf("their format is %q, and this program reads format %s", version, formatVersion)
	}
	cells, err := tables.Scan(ctx, TableName, service.Scan{})
	if err != nil {
		return err
	}
	defer cells.Close()
	for cells.Next() {
		if err := s.add(cells.Cell()); err != nil {
			return err
		}
	}
	return cells.Err()
}

// add takes the table's cells in their order.
func (s *state) add(cell *colstore.Cell) error {
	switch cell.Family {
	case labelsFamily:
		s.labels = append(s.labels, string(cell.Row))
		return nil
	case orphansFamily:
		s.heirs[orphan{string(cell.Row), string(cell.Qualifier)}] = string(cell.Value)
		return nil
	}
	holdings, name := s.place(string(cell.Row))
	h := holdings[name]
	if h == nil {
		h = &holding{grants: map[Scope]Rights{}, within: map[Scope]Rights{}, families: map[Scope][]string{}}
		holdings[name] = h
	}
	if cell.Family == heldFamily {
		h.labels = append(h.labels, string(cell.Qualifier))
		return nil
	}
	scope, err := parseScopeKey(cell.Qualifier)
	if err != nil {
		return err
	}
	rights, err := ParseRights(string(cell.Value))
	h.grant(scope, rights)
	return err
}

// change writes to the table, and puts the result in force even if only a part of it
// was written, or the caller has left.
func (p *Policy) change(ctx context.Context, mutations ...*colstore.Mutation) error {
	if len(mutations) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	err := p.tables.Mutate(ctx, TableName, mutations...)
	if errors.Is(err, colstore.ErrNoTable) {
		err = p.tables.CreateTable(ctx, colstore.TableSchema{
			Name: TableName, Metadata: map[string]string{formatKey: formatVersion}, NoSplits: true,
			Families: []colstore.FamilySchema{{Name: grantsFamily}, {Name: heldFamily}, {Name: labelsFamily}, {Name: orphansFamily}},
		})
		if err == nil || errors.Is(err, colstore.ErrTableExists) {
			err = p.tables.Mutate(ctx, TableName, mutations...)
		}
	}
	return errors.Join(err, p.Publish(ctx, TableName))
}

// Every cell has the same timestamp, so that the last write wins whatever clocks say.
func put(m *colstore.Mutation, family string, qualifier []byte, value string) *colstore.Mutation {
	return m.PutAt(family, qualifier, 0, []byte(value))
}

// Grant replaces the grantee's rights on exactly that scope. No rights revoke them.
func (p *Policy) Grant(ctx context.Context, g Grant) error {
	if err := checkGrantee(g.Grantee); err != nil {
		return err
	}
	if _, err := parseScopeKey(g.Scope.key()); err != nil {
		return err
	}
	if g.Rights&All == 0 {
		return p.change(ctx, g.removal())
	}
	return p.change(ctx, put(colstore.NewMutation([]byte(g.Grantee)), grantsFamily, g.Scope.key(), g.Rights.String()))
}

func (g Grant) removal() *colstore.Mutation {
	return colstore.NewMutation([]byte(g.Grantee)).DeleteColumn(grantsFamily, g.Scope.key())
}

// Forget drops all grants and labels of a user or an @group, so that whoever has the
// name next starts with none.
func (p *Policy) Forget(ctx context.Context, grantee string) error {
	s := p.state.Load()
	var mutations []*colstore.Mutation
	if holdings, name := s.place(grantee); holdings[name] != nil {
		mutations = append(mutations, colstore.NewMutation([]byte(grantee)).DeleteFamily(grantsFamily).DeleteFamily(heldFamily))
	}
	for snapshot, heir := range s.heirs {
		if heir == grantee {
			mutations = append(mutations, snapshot.bequest(""))
		}
	}
	return p.change(ctx, mutations...)
}

// revokeWhere revokes everyone's grants on the scopes that are gone.
func (p *Policy) revokeWhere(ctx context.Context, gone func(Scope) bool) error {
	var mutations []*colstore.Mutation
	for g := range p.state.Load().grants {
		if gone(g.Scope) {
			mutations = append(mutations, g.removal())
		}
	}
	return p.change(ctx, mutations...)
}

func (o orphan) bequest(heir string) *colstore.Mutation {
	return put(colstore.NewMutation([]byte(o.name)), orphansFamily, []byte(o.taken), heir)
}

func checkGrantee(grantee string) error {
	if !isName(strings.TrimPrefix(grantee, "@")) {
		return invalid("%.64q is not the name of a user or an @group", grantee)
	}
	return nil
}

func isName(text string) bool {
	return text != "" && len(text) <= maxNameSize && utf8.ValidString(text) &&
		text == strings.TrimSpace(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
