package colstore

import (
	"cmp"
	"context"
)

// Mutate applies m atomically, and returns once it is durable.
func (t *Table) Mutate(ctx context.Context, m *Mutation) error {
	_, err := t.Apply(ctx, nil, m)
	return err
}

// CheckAndMutate applies m if check holds in m's row, and reports whether it did.
func (t *Table) CheckAndMutate(ctx context.Context, check Check, m *Mutation) (bool, error) {
	result, err := t.Apply(ctx, &check, m)
	return result.Applied, err
}

// Increment is a mutation of one [Mutation.Increment]. It returns the new value.
func (t *Table) Increment(ctx context.Context, row []byte, family string, qualifier []byte, by int64) (int64, error) {
	result, err := t.Apply(ctx, nil, NewMutation(row).Increment(family, qualifier, by))
	if err != nil {
		return 0, err
	}
	return int64(be.Uint64(result.Cells[0].Value)), nil
}

// Result is the outcome of a mutation.
type Result struct {
	// Applied is false if the check did not hold.
	Applied bool
	// Cells are what its increments and appends wrote, in their order.
	Cells []Cell
}

// Apply is Mutate in full: it applies m if check is nil or holds in m's row.
func (t *Table) Apply(ctx context.Context, check *Check, m *Mutation) (Result, error) {
	b := t.store.batches.Get().(*Batch)
	defer t.store.recycle(b)
	if check == nil && !m.Reads() {
		b.Mutate(t, m)
		err := b.Commit(ctx)
		return Result{Applied: err == nil}, err
	}
	expression, err := t.admit(m)
	if err = cmp.Or(err, m.checkVersionDeletes()); err != nil {
		return Result{}, err
	}
	defer t.lockRow(m.Row)()
	if placement := t.store.Placement(); placement != nil {
		// The row lock binds only this run, so the row must not be another's in between.
		owner, epoch := placement.Owner(t.name, m.Row)
		if b.claims.epoch = epoch; owner != t.store.self && placement.Regions(t.name) != nil {
			return Result{}, about(t.name, ErrNotOwner)
		}
	}
	b.clock = t.store.tick()
	w := rowWriter{table: t, mutation: m, expression: expression, batch: b, repeated: m.Repeated(t.FamilyCount())}
	if check != nil {
		if holds, err := w.holds(check); !holds || err != nil {
			return Result{}, err
		}
	}
	for i := 0; i < len(m.Changes) && b.err == nil; i++ {
		b.fail(cmp.Or(w.change(&m.Changes[i]), ctx.Err()))
	}
	if err := t.store.commit(ctx, b); err != nil {
		return Result{}, err
	}
	return Result{true, w.written}, nil
}

func (s *Store) recycle(b *Batch) {
	if b.Reset(); cap(b.ops) <= 64<<10 {
		s.batches.Put(b)
	}
}

// lockRow excludes other writers of row. Appends name no row, so on a table
// with a packed family it excludes them all.
func (t *Table) lockRow(row []byte) (unlock func()) {
	lock := t.store.rowLocks.of(row)
	if !t.hasPacking() {
		lock.Lock()
		return lock.Unlock
	}
	t.store.appendGate.Lock()
	lock.Lock()
	return func() {
		lock.Unlock()
		t.store.appendGate.Unlock()
	}
}

// Validate returns the error that adding the mutations to a [Batch] would give. It
// writes nothing, and so needs none of their rows.
func (t *Table) Validate(mutations ...*Mutation) error {
	b := t.store.batches.Get().(*Batch)
	defer t.store.recycle(b)
	for _, m := range mutations {
		if b.Mutate(t, m); b.err != nil {
			return b.err
		}
		b.Reset()
	}
	return nil
}
