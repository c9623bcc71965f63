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
const TableName = "hbase:acl"

const (
	grantsFamily = "grants" // row: grantee; qualifier: scope; value: rights
	heldFamily   = "held"   // row: grantee; qualifier: label
	labelsFamily = "labels" // row: label

	formatKey, formatVersion = "format", "1"

	maxGranteeSize = 256
)

// OpenPolicy reads the policy that is stored in tables, which must be unguarded.
func OpenPolicy(ctx context.Context, tables service.Service) (*Policy, error) {
	p := &Policy{tables: tables}
	if err := p.Reload(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Reload takes up what others have changed in the policy's table.
func (p *Policy) Reload(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reload(ctx)
}

func (p *Policy) reload(ctx context.Context) error {
	s := &state{users: map[string]*holding{}, groups: map[string]*holding{}}
	if err := s.read(ctx, p.tables); err != nil && !errors.Is(err, colstore.ErrNoTable) {
		return fmt.Errorf("reading the grants in %s: %w", TableName, err)
	}
	p.state.Store(s)
	return nil
}

func (s *state) read(ctx context.Context, tables service.Service) error {
	description, err := tables.Describe(ctx, TableName)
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
	if cell.Family == labelsFamily {
		s.labels = append(s.labels, string(cell.Row))
		return nil
	}
	holdings, name := s.place(string(cell.Row))
	h := holdings[name]
	if h == nil {
		h = &holding{grants: map[Scope]Rights{}}
		holdings[name] = h
	}
	if cell.Family == heldFamily {
		h.labels = append(h.labels, string(cell.Qualifier))
		return nil
	}
	scope, err := parseScopeKey(cell.Qualifier)
	if err == nil {
		h.grants[scope], err = ParseRights(string(cell.Value))
	}
	return err
}

// change writes to the table, and puts the result in force even if only a part of it
// was written, or the caller has left.
func (p *Policy) change(ctx context.Context, mutations ...*colstore.Mutation) error {
	if len(mutations) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.tables.Mutate(ctx, TableName, mutations...)
	if errors.Is(err, colstore.ErrNoTable) {
		err = p.tables.CreateTable(ctx, colstore.TableSchema{
			Name: TableName, Metadata: map[string]string{formatKey: formatVersion}, NoSplits: true,
			Families: []colstore.FamilySchema{{Name: grantsFamily}, {Name: heldFamily}, {Name: labelsFamily}},
		})
		if err == nil || errors.Is(err, colstore.ErrTableExists) {
			err = p.tables.Mutate(ctx, TableName, mutations...)
		}
	}
	return errors.Join(err, p.reload(ctx))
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
	if holdings, name := p.state.Load().place(grantee); holdings[name] == nil {
		return nil
	}
	return p.change(ctx, colstore.NewMutation([]byte(grantee)).DeleteFamily(grantsFamily).DeleteFamily(heldFamily))
}

func checkGrantee(grantee string) error {
	name := strings.TrimPrefix(grantee, "@")
	if name == "" || len(name) > maxGranteeSize || !utf8.ValidString(name) ||
		name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return invalid("%q is not the name of a user or an @group", grantee)
	}
	return nil
}
