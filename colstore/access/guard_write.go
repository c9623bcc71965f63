package access

import (
	"context"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// Mutate implements [service.Data]. If one mutation is refused, none is applied.
func (g *Guard) Mutate(ctx context.Context, table string, mutations ...*colstore.Mutation) error {
	c := g.caller(ctx)
	if err := c.mayWrite(table, mutations...); err != nil {
		return err
	}
	if slices.ContainsFunc(mutations, (*colstore.Mutation).Reads) {
		mutations = slices.Clone(mutations)
		for i, m := range mutations {
			mutations[i] = c.authorized(m)
		}
	}
	return g.tables.Mutate(ctx, table, mutations...)
}

// Apply implements [service.Data]. Unlike Mutate it returns what it read, so a check,
// an increment and an append also need Read.
func (g *Guard) Apply(ctx context.Context, table string, check *colstore.Check, m *colstore.Mutation) (colstore.Result, error) {
	c := g.caller(ctx)
	err := c.mayWrite(table, m)
	if err == nil && check != nil {
		err = c.need(Read, Family(table, check.Family))
	}
	for i := 0; i < len(m.Changes) && err == nil; i++ {
		if change := &m.Changes[i]; change.Op == colstore.OpIncrement || change.Op == colstore.OpAppend {
			err = c.need(Read, Family(table, change.Family))
		}
	}
	if err != nil {
		return colstore.Result{}, err
	}
	return g.tables.Apply(ctx, table, check, c.authorized(m))
}

func (c caller) mayWrite(table string, mutations ...*colstore.Mutation) error {
	err := c.mayWriteFamilies(table, mutations)
	for i := 0; i < len(mutations) && err == nil; i++ {
		if i == 0 || mutations[i].Visibility != mutations[i-1].Visibility {
			err = c.policy.checkExpression(mutations[i].Visibility)
		}
	}
	return err
}

func (c caller) mayWriteFamilies(table string, mutations []*colstore.Mutation) error {
	switch scope := Table(table); {
	case c.rights(scope)&Write != 0:
		return nil
	case c.rightsWithin(scope)&Write == 0:
		return c.lacks("W", scope)
	}
	for _, m := range mutations {
		for i := range m.Changes {
			family := m.Changes[i].Family
			if m.Changes[i].Op == colstore.OpDelete {
				family = m.Changes[i].Columns.Family // none is the whole table, here as there
			}
			if err := c.need(Write, Family(table, family)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Load implements [service.Data]. As in HBase, it needs Create.
func (g *Guard) Load(ctx context.Context, table string) (service.Loader, error) {
	if err := g.caller(ctx).need(Create, Table(table)); err != nil {
		return nil, err
	}
	load, err := g.tables.Load(ctx, table)
	if err != nil {
		return nil, err
	}
	return loader{load, g, Table(table)}, nil
}

// loader checks each call anew.
type loader struct {
	load  service.Loader
	guard *Guard
	table Scope
}

func (l loader) Add(ctx context.Context, m *colstore.Mutation) error {
	c := l.guard.caller(ctx)
	if err := c.need(Create, l.table); err != nil {
		return err
	}
	if err := c.policy.checkExpression(m.Visibility); err != nil {
		return err
	}
	return l.load.Add(ctx, m)
}

func (l loader) Commit(ctx context.Context) error {
	if err := l.guard.caller(ctx).need(Create, l.table); err != nil {
		return err
	}
	return l.load.Commit(ctx)
}

func (l loader) Close() { l.load.Close() }
