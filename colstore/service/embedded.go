package service

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/halitedb/halite/colstore"
)

// embedded is the Service of a store in this process.
type embedded struct{ store *colstore.Store }

// Embed returns the Service of a store.
func Embed(store *colstore.Store) Service { return &embedded{store} }

// onTable runs f on the table of that name.
func (e *embedded) onTable(name string, f func(*colstore.Table) error) error {
	table, err := e.store.Table(name)
	if err != nil {
		return err
	}
	return f(table)
}

func (e *embedded) Mutate(ctx context.Context, name string, mutations ...*colstore.Mutation) error {
	return e.onTable(name, func(table *colstore.Table) error {
		for commit := range Commits(mutations, table.FamilyCount()) {
			if err := e.commit(ctx, table, commit); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *embedded) commit(ctx context.Context, table *colstore.Table, mutations []*colstore.Mutation) error {
	if len(mutations) == 1 {
		return table.Mutate(ctx, mutations[0])
	}
	batch := e.store.NewBatch()
	for _, m := range mutations {
		batch.Mutate(table, m)
	}
	return batch.Commit(ctx)
}

func (e *embedded) Apply(ctx context.Context, name string, check *colstore.Check, m *colstore.Mutation) (result colstore.Result, err error) {
	err = e.onTable(name, func(table *colstore.Table) error {
		result, err = table.Apply(ctx, check, m)
		return err
	})
	return result, err
}

func (*embedded) Nodes(context.Context) ([]string, error) { return nil, nil }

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

func outline(table *colstore.Table) Description {
	return Description{Schema: table.Schema(), Enabled: table.IsEnabled()}
}

func (e *embedded) Outline(_ context.Context, name string) (Description, error) {
	table, err := e.store.Table(name)
	if err != nil {
		return Description{}, err
	}
	return outline(table), nil
}

func (e *embedded) Describe(_ context.Context, name string) (Description, error) {
	table, err := e.store.Table(name)
	if err != nil {
		return Description{}, err
	}
	d := outline(table)
	d.Regions, d.Sizes = table.Regions(), table.Sizes()
	return d, nil
}

func (e *embedded) CreateTable(_ context.Context, schema colstore.TableSchema, splits ...[]byte) error {
	_, err := e.store.CreateTable(schema, splits...)
	return err
}

func (e *embedded) Alter(ctx context.Context, from, to colstore.TableSchema) error {
	return e.onTable(to.Name, func(table *colstore.Table) error {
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
	do := map[Action]func(*colstore.Table) error{
		Enable: (*colstore.Table).Enable, Disable: (*colstore.Table).Disable,
		Drop: (*colstore.Table).Drop, Truncate: (*colstore.Table).Truncate,
		Flush:   func(*colstore.Table) error { return e.store.Flush(ctx) },
		Compact: func(table *colstore.Table) error { return table.Compact(ctx) },
	}[action]
	if do == nil {
		return fmt.Errorf("%w: unknown action %q", colstore.ErrInvalid, action)
	}
	return e.onTable(name, do)
}

func (e *embedded) Split(_ context.Context, name string, key []byte) error {
	return e.onTable(name, func(table *colstore.Table) error { return table.Split(key) })
}

func (e *embedded) Merge(_ context.Context, name string, key []byte) error {
	return e.onTable(name, func(table *colstore.Table) error { return table.Merge(key) })
}

func (e *embedded) Snapshots(context.Context) ([]colstore.SnapshotInfo, error) {
	return e.store.Snapshots(), nil
}

func (e *embedded) Snapshot(ctx context.Context, name, snapshot string) error {
	return e.onTable(name, func(table *colstore.Table) error { return table.Snapshot(ctx, snapshot) })
}

func (e *embedded) Clone(_ context.Context, snapshot, table string) error {
	_, err := e.store.Clone(snapshot, table)
	return err
}

func (e *embedded) Restore(ctx context.Context, snapshot string) error {
	for _, s := range e.store.Snapshots() {
		if s.Name == snapshot {
			err := e.onTable(s.Table, func(table *colstore.Table) error { return table.Restore(snapshot) })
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
