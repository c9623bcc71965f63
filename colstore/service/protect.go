package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore"
)

// protector passes on every call but those that would change one of its tables.
type protector struct {
	Service
	tables []string
}

// Protect returns svc with some tables that can only be read, flushed and compacted.
// Their names cannot be taken, even while they do not exist.
func Protect(svc Service, tables ...string) Service {
	return &protector{svc, tables}
}

// checkName goes by the name alone, with or without its namespace.
func (p *protector) checkName(name string) error {
	bare := func(table string) string { return table[strings.LastIndex(table, ":")+1:] }
	if slices.ContainsFunc(p.tables, func(table string) bool {
		return bare(table) == bare(name) && colstore.NamespaceOf(table) == colstore.NamespaceOf(name)
	}) {
		return fmt.Errorf("%w: %s", ErrProtected, name)
	}
	return nil
}

// change runs do unless the table is protected. One that does not exist is reported as that.
func (p *protector) change(ctx context.Context, table string, do func() error) error {
	refusal := p.checkName(table)
	if refusal == nil {
		return do()
	}
	if _, err := p.Service.Outline(ctx, table); err != nil {
		return err
	}
	return refusal
}

func (p *protector) Mutate(ctx context.Context, table string, mutations ...*colstore.Mutation) error {
	return p.change(ctx, table, func() error { return p.Service.Mutate(ctx, table, mutations...) })
}

func (p *protector) Apply(ctx context.Context, table string, check *colstore.Check, m *colstore.Mutation) (result colstore.Result, err error) {
	err = p.change(ctx, table, func() error {
		result, err = p.Service.Apply(ctx, table, check, m)
		return err
	})
	return result, err
}

func (p *protector) Load(ctx context.Context, table string) (loader Loader, err error) {
	err = p.change(ctx, table, func() error {
		loader, err = p.Service.Load(ctx, table)
		return err
	})
	return loader, err
}

func (p *protector) Outline(ctx context.Context, table string) (Description, error) {
	return p.mark(p.Service.Outline(ctx, table))
}

func (p *protector) Describe(ctx context.Context, table string) (Description, error) {
	return p.mark(p.Service.Describe(ctx, table))
}

func (p *protector) mark(d Description, err error) (Description, error) {
	d.Protected = d.Protected || err == nil && p.checkName(d.Schema.Name) != nil
	return d, err
}

func (p *protector) CreateTable(ctx context.Context, schema colstore.TableSchema, splits ...[]byte) error {
	if err := p.checkName(schema.Name); err != nil {
		return err
	}
	return p.Service.CreateTable(ctx, schema, splits...)
}

func (p *protector) Alter(ctx context.Context, from, to colstore.TableSchema) error {
	return p.change(ctx, to.Name, func() error { return p.Service.Alter(ctx, from, to) })
}

func (p *protector) Do(ctx context.Context, table string, action Action) error {
	if action == Flush || action == Compact { // these change no answer
		return p.Service.Do(ctx, table, action)
	}
	return p.change(ctx, table, func() error { return p.Service.Do(ctx, table, action) })
}

func (p *protector) Split(ctx context.Context, table string, key []byte) error {
	return p.change(ctx, table, func() error { return p.Service.Split(ctx, table, key) })
}

func (p *protector) Merge(ctx context.Context, table string, key []byte) error {
	return p.change(ctx, table, func() error { return p.Service.Merge(ctx, table, key) })
}

func (p *protector) Snapshot(ctx context.Context, table, snapshot string) error {
	return p.change(ctx, table, func() error { return p.Service.Snapshot(ctx, table, snapshot) })
}

func (p *protector) Clone(ctx context.Context, snapshot, table string) error {
	if err := p.checkName(table); err != nil {
		return err
	}
	return p.Service.Clone(ctx, snapshot, table)
}

func (p *protector) Restore(ctx context.Context, snapshot string) error {
	snapshots, err := p.Snapshots(ctx)
	if i := slices.IndexFunc(snapshots, func(s colstore.SnapshotInfo) bool { return s.Name == snapshot }); i >= 0 {
		err = p.checkName(snapshots[i].Table)
	}
	if err != nil {
		return err
	}
	return p.Service.Restore(ctx, snapshot)
}
