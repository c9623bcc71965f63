package salted

import (
	"context"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// Mutate applies mutations in order, each atomically.
func (t *Table) Mutate(ctx context.Context, mutations ...*colstore.Mutation) (err error) {
	stored := make([]*colstore.Mutation, len(mutations))
	for i, m := range mutations {
		if stored[i], err = t.salt(m); err != nil {
			return err
		}
	}
	return t.svc.Mutate(ctx, t.name, stored...)
}

// Apply applies m if check is nil or holds in m's row.
func (t *Table) Apply(ctx context.Context, check *colstore.Check, m *colstore.Mutation) (colstore.Result, error) {
	stored, err := t.salt(m)
	if err != nil {
		return colstore.Result{}, err
	}
	result, err := t.svc.Apply(ctx, t.name, check, stored)
	unsalt(result.Cells)
	return result, err
}

// Load starts a bulk load, which ends with ctx and must be closed.
func (t *Table) Load(ctx context.Context) (service.Loader, error) {
	stored, err := t.svc.Load(ctx, t.name)
	if err != nil {
		return nil, err
	}
	return loader{stored, t}, nil
}

type loader struct {
	service.Loader
	table *Table
}

func (l loader) Add(ctx context.Context, m *colstore.Mutation) error {
	stored, err := l.table.salt(m)
	if err != nil {
		return err
	}
	return l.Loader.Add(ctx, stored)
}

// salt leaves the caller's mutation as it is, so that it can be retried.
func (t *Table) salt(m *colstore.Mutation) (*colstore.Mutation, error) {
	if len(m.Row) == 0 || len(m.Row) > MaxRowKeySize {
		return nil, invalid("a row key of %d bytes: in a salted table it must have 1 to %d", len(m.Row), MaxRowKeySize)
	}
	stored := *m
	stored.Row = t.StoredKey(m.Row)
	return &stored, nil
}
