package access_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
)

func TestStoredForm(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	require.NotContains(t, must(w.unguarded.Tables(ctx)), access.TableName)
	w.grant("ann", access.Read|access.Admin, access.Table("t"))
	w.grant("@ops", access.Read|access.Write, access.Family("ns:u", "f"))
	w.grant("bob", access.Create, access.Global())
	root, ann := w.as("root"), w.as("ann")
	require.NoError(t, errors.Join(root.AddLabels(ctx, "hr"), root.SetAuths(ctx, "ann", "hr"),
		ann.Snapshot(ctx, "t", "s"), ann.Do(ctx, "t", service.Disable), ann.Do(ctx, "t", service.Drop)))
	stored := func() (all []string) {
		cells := must(w.unguarded.Scan(ctx, access.TableName, service.Scan{}))
		defer cells.Close()
		for cells.Next() {
			c := cells.Cell()
			all = append(all, fmt.Sprintf("%s %s %s @%d %s", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value))
		}
		return all
	}
	require.Equal(t, []string{"@ops grants ns:u:f @0 RW", "ann held hr @0 ", "bob grants :: @0 C", "hr labels  @0 ", "s orphans 1000 @0 ann"}, stored())
	require.NoError(t, errors.Join(w.policy.Forget(ctx, "ann"), w.policy.Forget(ctx, "@ops")))
	require.Equal(t, []string{"bob grants :: @0 C", "hr labels  @0 ", "s orphans 1000 @0 "}, stored())

	require.NoError(t, service.ChangeSchema(ctx, w.unguarded, access.TableName, func(s *colstore.TableSchema) error {
		s.Metadata["format"] = "2"
		return nil
	}))
	require.ErrorContains(t, errorOf(access.OpenPolicy(ctx, w.unguarded)), `format is "2"`)
}

func TestReloadTakesUpAnotherPolicysChanges(t *testing.T) {
	w, ann := newWorld(t), principal("ann@dev@ops")
	other := must(access.OpenPolicy(t.Context(), w.unguarded))
	w.grant("@ops", access.Write, access.Namespace("default"))
	require.False(t, other.Allows(ann, access.Write, access.Table("t")))
	require.NoError(t, other.Reload(t.Context()))
	require.Zero(t, testing.AllocsPerRun(10, func() {
		if !other.Allows(ann, access.Write, access.Table("t")) || other.Allows(ann, access.Read|access.Write, access.Table("t")) {
			t.Error("ann should have W, and only that")
		}
	}))
}

// Going round the guard leaves what a crash would, between a drop and its revocations.
func TestGrantsThatOutliveTheirScopeDoNotPassOn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.grant("ann", access.All, access.Table("u"))
	w.grant("ann", access.All, access.Namespace("ns"))
	w.grant("ann", access.All, access.Family("t", "h"))
	root := w.as("root")
	require.NoError(t, errors.Join(root.CreateTable(ctx, schema("u")), root.CreateNamespace(ctx, "ns"),
		service.ChangeSchema(ctx, root, "t", func(s *colstore.TableSchema) error {
			s.Families = append(s.Families, colstore.FamilySchema{Name: "h"})
			return nil
		})))
	require.Empty(t, w.policy.Grants())
}
