package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// A snapshot is under the grants of its table until that is dropped. Then it is an
// orphan: a later table of the same name gives no right to it, and it is open only to
// its heir, who dropped the table, and by grants on its namespace. Nor does a later
// namespace of the same name give a right to it.

// orphan names a snapshot apart from earlier and later ones of its name.
type orphan struct{ name, taken string }

func orphanOf(s colstore.SnapshotInfo) orphan { return orphan{s.Name, fmt.Sprint(s.Taken.UnixMilli())} }

// stray is a second entry among the heirs, for an orphan that has outlived its namespace.
func (o orphan) stray() orphan { return orphan{o.name, o.taken + " stray"} }

// vacate parts the name of a namespace that is gone from its grants and snapshots. It
// runs exclusively.
func (g *Guard) vacate(ctx context.Context, namespace string) error {
	snapshots, err := g.tables.Snapshots(ctx)
	if err != nil {
		return err
	}
	var marks []*colstore.Mutation
	for _, s := range snapshots {
		if o := orphanOf(s); Table(s.Table).Namespace == namespace {
			marks = append(marks, o.bequest(g.policy.state.Load().heirs[o]), o.stray().bequest(""))
		}
	}
	if err := g.policy.change(ctx, marks...); err != nil {
		return err
	}
	return g.policy.revokeWhere(ctx, Namespace(namespace).Contains) // what a crash during a drop left
}

// disown revokes the grants on a table that is gone, and makes orphans of its
// snapshots. It runs exclusively.
func (g *Guard) disown(ctx context.Context, table Scope, heir string) error {
	snapshots, err := g.tables.Snapshots(ctx)
	if err != nil {
		return err
	}
	var marks []*colstore.Mutation
	for _, s := range snapshots {
		if _, marked := g.policy.state.Load().heirs[orphanOf(s)]; !marked && Table(s.Table) == table {
			marks = append(marks, orphanOf(s).bequest(heir))
		}
	}
	if err := g.policy.change(ctx, marks...); err != nil {
		return err
	}
	return g.policy.revokeWhere(ctx, func(s Scope) bool { return s.Table != "" && s.table() == table })
}

func (c caller) rightsOnSnapshot(s colstore.SnapshotInfo) Rights {
	switch heir, isOrphan := c.policy.heirs[orphanOf(s)]; {
	case !isOrphan:
		return c.rights(Table(s.Table))
	case heir != "" && heir == c.who.Name:
		return All
	}
	if _, isStray := c.policy.heirs[orphanOf(s).stray()]; isStray {
		return c.rights(Global())
	}
	return c.rights(Namespace(Table(s.Table).Namespace))
}

// findSnapshot returns a snapshot on which the caller has the rights.
func (g *Guard) findSnapshot(ctx context.Context, name string, rights Rights) (none colstore.SnapshotInfo, _ error) {
	c := g.caller(ctx)
	if err := c.known(); err != nil {
		return none, err
	}
	all, err := g.tables.Snapshots(ctx)
	if err != nil {
		return none, err
	}
	i := slices.IndexFunc(all, func(s colstore.SnapshotInfo) bool { return s.Name == name })
	if i < 0 {
		return none, fmt.Errorf("%w: %s", colstore.ErrNoSnapshot, name)
	}
	if lacking := rights &^ c.rightsOnSnapshot(all[i]); lacking != 0 {
		return none, fmt.Errorf("%w: user %s lacks %s on what the snapshot %s was taken of", ErrDenied, c.who.Name, lacking, name)
	}
	return all[i], nil
}

// Snapshots lists those on which the caller has Admin.
func (g *Guard) Snapshots(ctx context.Context) ([]colstore.SnapshotInfo, error) {
	c := g.caller(ctx)
	if err := c.known(); err != nil {
		return nil, err
	}
	all, err := g.tables.Snapshots(ctx)
	return slices.DeleteFunc(all, func(s colstore.SnapshotInfo) bool { return c.rightsOnSnapshot(s)&Admin == 0 }), err
}

// Snapshot implements [service.Admin].
func (g *Guard) Snapshot(ctx context.Context, table, snapshot string) error {
	if err := g.caller(ctx).need(Admin, Table(table)); err != nil {
		return err
	}
	return g.tables.Snapshot(ctx, table, snapshot)
}

// Clone also needs Read on the snapshot, since the caller can read the clone.
func (g *Guard) Clone(ctx context.Context, snapshot, table string) error {
	return g.policy.Exclusively(ctx, func(ctx context.Context) error {
		if _, err := g.findSnapshot(ctx, snapshot, Read|Admin); err != nil {
			return err
		}
		return g.create(ctx, table, func() error { return g.tables.Clone(ctx, snapshot, table) })
	})
}

// Restore is like Clone if the snapshot's table was dropped.
func (g *Guard) Restore(ctx context.Context, snapshot string) error {
	return g.policy.Exclusively(ctx, func(ctx context.Context) error {
		s, err := g.findSnapshot(ctx, snapshot, Admin)
		if err != nil {
			return err
		}
		c := g.caller(ctx)
		if _, isOrphan := c.policy.heirs[orphanOf(s)]; isOrphan {
			if _, err := g.findSnapshot(ctx, snapshot, Read); err != nil {
				return err
			}
		}
		restore := func() error { return g.tables.Restore(ctx, snapshot) }
		switch err := g.pruneFamilies(ctx, s.Table); {
		case errors.Is(err, colstore.ErrNoTable):
			return g.create(ctx, s.Table, restore)
		case err != nil:
			return err
		}
		if err := c.need(Admin, Table(s.Table)); err != nil {
			return err
		}
		if err := restore(); err != nil {
			return err
		}
		return g.pruneFamilies(ctx, s.Table)
	})
}

// DeleteSnapshot implements [service.Admin].
func (g *Guard) DeleteSnapshot(ctx context.Context, snapshot string) error {
	return g.policy.Exclusively(ctx, func(ctx context.Context) error {
		s, err := g.findSnapshot(ctx, snapshot, Admin)
		if err == nil {
			err = g.tables.DeleteSnapshot(ctx, snapshot)
		}
		if _, isOrphan := g.policy.state.Load().heirs[orphanOf(s)]; err != nil || !isOrphan {
			return err
		}
		return g.policy.change(ctx, colstore.NewMutation([]byte(snapshot)).DeleteFamily(orphansFamily))
	})
}
