package service

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore"
)

// maxBatchChanges is how many changes of a Mutate share one commit.
const maxBatchChanges = 10_000

// embedded is the Service of a store in this process.
type embedded struct {
	store     *colstore.Store
	protected []string
}

// Embed returns the Service of a store. The protected tables can only be read,
// and their names cannot be taken, even while they do not exist.
func Embed(store *colstore.Store, protected ...string) Service { return &embedded{store, protected} }

// checkUnprotected goes by the name alone, with or without its namespace.
func (e *embedded) checkUnprotected(name string) error {
	bare := func(table string) string { return table[strings.LastIndex(table, ":")+1:] }
	if slices.ContainsFunc(e.protected, func(p string) bool {
		return bare(p) == bare(name) && colstore.NamespaceOf(p) == colstore.NamespaceOf(name)
	}) {
		return fmt.Errorf("%w: %s", ErrProtected, name)
	}
	return nil
}

// change runs f on a table that is not protected.
func (e *embedded) change(name string, f func(*colstore.Table) error) error {
	table, err := e.store.Table(name)
	if err == nil {
		err = e.checkUnprotected(name)
	}
	if err != nil {
		return err
	}
	return f(table)
}

func (e *embedded) Mutate(ctx context.Context, name string, mutations ...*colstore.Mutation) error {
	return e.change(name, func(table *colstore.Table) error {
		if len(mutations) == 1 {
			return table.Mutate(ctx, mutations[0])
		}
		batch := e.store.NewBatch()
		for _, m := range mutations {
			if m.Reads() || batch.Len() >= maxBatchChanges {
				if err := batch.Commit(ctx); err != nil {
					return err
				}
			}
			if !m.Reads() {
				batch.Mutate(table, m)
			} else if err := table.Mutate(ctx, m); err != nil {
				return err
			}
		}
		return batch.Commit(ctx)
	})
}

func (e *embedded) Apply(ctx context.Context, name string, check *colstore.Check, m *colstore.Mutation) (result colstore.Result, err error) {
	err = e.change(name, func(table *colstore.Table) error {
		result, err = table.Apply(ctx, check, m)
		return err
	})
	return result, err
}

func (e *embedded) Namespaces(context.Context) ([]string, error) { return e.store.Namespaces(), nil }

func (e *embedded) CreateNamespace(_ context.Context, name string) error {
	return e.store.CreateNamespace(name)
}

func (e *embedded) DropNamespace(_ context.Context, name string) error {
	return e.store.DropNamespace(name)
}

func (e *embedded) Tables(context.Context) (names []string, _ error) {
	for _, table := range e.store.Tables() {
		names = append(names, table.Name())
	}
	return names, nil
}

func (e *embedded) Describe(_ context.Context, name string) (Description, error) {
	table, err := e.store.Table(name)
	if err != nil {
		return Description{}, err
	}
	return Description{table.Schema(), table.IsEnabled(), e.checkUnprotected(name) != nil, table.Regions(), table.Sizes()}, nil
}

func (e *embedded) CreateTable(_ context.Context, schema colstore.TableSchema, splits ...[]byte) error {
	if err := e.checkUnprotected(schema.Name); err != nil {
		return err
	}
	_, err := e.store.CreateTable(schema, splits...)
	return err
}

func (e *embedded) Alter(ctx context.Context, from, to colstore.TableSchema) error {
	return e.change(to.Name, func(table *colstore.Table) error {
		return table.Alter(ctx, func(old *colstore.TableSchema) error {
			if !reflect.DeepEqual(asSent(*old), asSent(from)) {
				return fmt.Errorf("%w: %s", ErrSchemaChanged, to.Name)
			}
			*old = to
			return nil
		})
	})
}

func (e *embedded) Do(ctx context.Context, name string, action Action) error {
	if action == Flush || action == Compact { // these change no answer
		table, err := e.store.Table(name)
		switch {
		case err != nil:
			return err
		case action == Flush:
			return e.store.Flush(ctx)
		}
		return table.Compact(ctx)
	}
	do := map[Action]func(*colstore.Table) error{
		Enable: (*colstore.Table).Enable, Disable: (*colstore.Table).Disable,
		Drop: (*colstore.Table).Drop, Truncate: (*colstore.Table).Truncate,
	}[action]
	if do == nil {
		return fmt.Errorf("%w: unknown action %q", colstore.ErrInvalid, action)
	}
	return e.change(name, do)
}

func (e *embedded) Split(_ context.Context, name string, key []byte) error {
	return e.change(name, func(table *colstore.Table) error { return table.Split(key) })
}

func (e *embedded) Merge(_ context.Context, name string, key []byte) error {
	return e.change(name, func(table *colstore.Table) error { return table.Merge(key) })
}

func (e *embedded) Snapshots(context.Context) ([]colstore.SnapshotInfo, error) {
	return e.store.Snapshots(), nil
}

func (e *embedded) Snapshot(ctx context.Context, name, snapshot string) error {
	return e.change(name, func(table *colstore.Table) error { return table.Snapshot(ctx, snapshot) })
}

func (e *embedded) Clone(_ context.Context, snapshot, table string) error {
	if err := e.checkUnprotected(table); err != nil {
		return err
	}
	_, err := e.store.Clone(snapshot, table)
	return err
}

func (e *embedded) Restore(ctx context.Context, snapshot string) error {
	for _, s := range e.store.Snapshots() {
		if s.Name == snapshot {
			err := e.change(s.Table, func(table *colstore.Table) error { return table.Restore(snapshot) })
			if errors.Is(err, colstore.ErrNoTable) {
				return e.Clone(ctx, snapshot, s.Table)
			}
			return err
		}
	}
	return fmt.Errorf("%w: %s", colstore.ErrNoSnapshot, snapshot)
}

func (e *embedded) DeleteSnapshot(_ context.Context, snapshot string) error {
	return e.store.DeleteSnapshot(snapshot)
}
