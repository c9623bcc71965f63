package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// Namespaces lists those in which the caller has some right.
func (g *Guard) Namespaces(ctx context.Context) ([]string, error) {
	return g.list(ctx, g.tables.Namespaces, Namespace)
}

// Tables lists those on which, or on a family of which, the caller has some right.
func (g *Guard) Tables(ctx context.Context) ([]string, error) {
	return g.list(ctx, g.tables.Tables, Table)
}

func (g *Guard) list(ctx context.Context, all func(context.Context) ([]string, error), scope func(string) Scope) ([]string, error) {
	c := g.caller(ctx)
	if err := c.known(); err != nil {
		return nil, err
	}
	names, err := all(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return c.rightsWithin(scope(name)) == 0 }), err
}

// Nodes implements [service.Admin].
func (g *Guard) Nodes(ctx context.Context) ([]string, error) {
	if err := g.caller(ctx).known(); err != nil {
		return nil, err
	}
	return g.tables.Nodes(ctx)
}

// CreateNamespace implements [service.Admin].
func (g *Guard) CreateNamespace(ctx context.Context, name string) error {
	if err := g.caller(ctx).need(Admin, Global()); err != nil {
		return err
	}
	return g.policy.Exclusively(ctx, func(ctx context.Context) error {
		existing, err := g.tables.Namespaces(ctx)
		if err == nil && name != "" && !slices.Contains(existing, name) {
			err = g.vacate(ctx, name)
		}
		if err != nil {
			return err
		}
		return g.tables.CreateNamespace(ctx, name)
	})
}

// DropNamespace also revokes the grants on it.
func (g *Guard) DropNamespace(ctx context.Context, name string) error {
	if err := g.caller(ctx).need(Admin, Global()); err != nil {
		return err
	}
	return g.policy.Exclusively(ctx, func(ctx context.Context) error {
		if err := g.tables.DropNamespace(ctx, name); err != nil {
			return err
		}
		return g.policy.revokeWhere(ctx, Namespace(name).Contains)
	})
}

// Describe leaves out the families on which the caller has no right. Without more than
// Write on the whole table it gives no sizes, and one region: their bounds are row keys.
func (g *Guard) Describe(ctx context.Context, table string) (service.Description, error) {
	return g.describe(ctx, table, g.tables.Describe)
}

// Outline leaves out what Describe does.
func (g *Guard) Outline(ctx context.Context, table string) (service.Description, error) {
	return g.describe(ctx, table, g.tables.Outline)
}

func (g *Guard) describe(ctx context.Context, table string, ask func(context.Context, string) (service.Description, error)) (service.Description, error) {
	c := g.caller(ctx)
	if c.rightsWithin(Table(table)) == 0 {
		return service.Description{}, c.lacks("any right", Table(table))
	}
	d, err := ask(ctx, table)
	if err != nil || c.rights(Table(table))&^Write != 0 {
		return d, err
	}
	if len(d.Regions) > 0 {
		d.Regions, d.Owners, d.Sizes = []colstore.RegionInfo{{Table: d.Schema.Name}}, nil, nil
	}
	d.Schema.Families = slices.DeleteFunc(slices.Clone(d.Schema.Families), func(f colstore.FamilySchema) bool {
		return c.rights(Family(table, f.Name)) == 0
	})
	return d, nil
}

// CreateTable gives the caller all rights on the new table.
func (g *Guard) CreateTable(ctx context.Context, schema colstore.TableSchema, splits ...[]byte) error {
	return g.policy.Exclusively(ctx, func(ctx context.Context) error {
		return g.create(ctx, schema.Name, func() error { return g.tables.CreateTable(ctx, schema, splits...) })
	})
}

// create surrounds each way of making a table. It runs exclusively.
func (g *Guard) create(ctx context.Context, table string, do func() error) error {
	c, scope := g.caller(ctx), Table(table)
	if scope.isServers() {
		return c.lacks("C", scope)
	}
	if err := c.need(Create, Namespace(scope.Namespace)); err != nil {
		return err
	}
	_, err := g.tables.Outline(ctx, table)
	if errors.Is(err, colstore.ErrNoTable) {
		err = g.disown(ctx, scope, "") // what a crash during a drop left
	}
	if err == nil {
		err = do()
	}
	if err != nil || c.who.Superuser {
		return err
	}
	if err := g.policy.Grant(ctx, Grant{c.who.Name, scope, All}); err != nil {
		return fmt.Errorf("the table was made, but its creator was not granted rights on it: %w", err)
	}
	return nil
}

// mayManage refuses a caller who has neither Create nor Admin on a table.
func (c caller) mayManage(table string) error {
	if c.rights(Table(table))&(Create|Admin) == 0 {
		return c.lacks("C or A", Table(table))
	}
	return nil
}

// Alter also revokes the grants on the families that it destroys.
func (g *Guard) Alter(ctx context.Context, from, to colstore.TableSchema) error {
	if err := g.caller(ctx).mayManage(to.Name); err != nil {
		return err
	}
	prune := func() error { // others need not wait for the Alter itself, which may compact
		return g.policy.Exclusively(context.WithoutCancel(ctx), func(ctx context.Context) error { return g.pruneFamilies(ctx, to.Name) })
	}
	if err := prune(); err != nil { // what a crash during an earlier one left
		return err
	}
	if err := g.tables.Alter(ctx, from, to); err != nil {
		return err
	}
	return prune()
}

// pruneFamilies revokes the grants on families that a table does not have. It runs exclusively.
func (g *Guard) pruneFamilies(ctx context.Context, table string) error {
	d, err := g.tables.Outline(context.WithoutCancel(ctx), table)
	if err != nil {
		return err
	}
	return g.policy.revokeWhere(ctx, func(s Scope) bool {
		return s.Family != "" && s.table() == Table(table) && !hasFamily(d.Schema, s.Family)
	})
}

func hasFamily(schema colstore.TableSchema, name string) bool {
	return slices.ContainsFunc(schema.Families, func(f colstore.FamilySchema) bool { return f.Name == name })
}

// Do implements [service.Admin]. A table that is dropped takes its grants with it.
func (g *Guard) Do(ctx context.Context, table string, action service.Action) error {
	if err := g.caller(ctx).mayManage(table); err != nil {
		return err
	}
	if action != service.Drop {
		return g.tables.Do(ctx, table, action)
	}
	return g.policy.Exclusively(ctx, func(ctx context.Context) error { return g.drop(ctx, table) })
}

// drop checks its caller anew, since the name may have passed on meanwhile.
func (g *Guard) drop(ctx context.Context, table string) error {
	c := g.caller(ctx)
	if err := c.mayManage(table); err != nil {
		return err
	}
	if err := g.tables.Do(ctx, table, service.Drop); err != nil {
		return err
	}
	heir := ""
	if !c.who.Superuser && c.need(Read|Admin, Table(table)) == nil {
		heir = c.who.Name
	}
	return g.disown(context.WithoutCancel(ctx), Table(table), heir)
}

// Split implements [service.Admin].
func (g *Guard) Split(ctx context.Context, table string, key []byte) error {
	if err := g.caller(ctx).need(Admin, Table(table)); err != nil {
		return err
	}
	return g.tables.Split(ctx, table, key)
}

// Merge implements [service.Admin].
func (g *Guard) Merge(ctx context.Context, table string, key []byte) error {
	if err := g.caller(ctx).need(Admin, Table(table)); err != nil {
		return err
	}
	return g.tables.Merge(ctx, table, key)
}
