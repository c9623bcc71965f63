package service_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
)

func TestAProtectedNameCannotBeTakenWhileItIsFree(t *testing.T) {
	store := servicetest.Store(t, colstore.Options{})
	ctx, owner, user := t.Context(), service.Embed(store), service.Protect(service.Embed(store), "own")
	schema := colstore.TableSchema{Name: "own", Families: []colstore.FamilySchema{{Name: "f"}}}
	require.NoError(t, owner.CreateTable(ctx, schema))
	require.NoError(t, owner.Snapshot(ctx, "own", "s"))
	require.NoError(t, owner.Do(ctx, "own", service.Disable))
	require.NoError(t, owner.Do(ctx, "own", service.Drop))

	require.ErrorIs(t, user.CreateTable(ctx, schema), service.ErrProtected)
	require.ErrorIs(t, user.Clone(ctx, "s", "default:own"), service.ErrProtected)
	require.ErrorIs(t, user.Restore(ctx, "s"), service.ErrProtected)
	require.Empty(t, store.Tables())
}

func TestAFilterDoesNotHideRangesThatAreOutOfOrder(t *testing.T) {
	svc := service.Embed(servicetest.Store(t, colstore.Options{}))
	require.NoError(t, svc.CreateTable(t.Context(), colstore.TableSchema{Name: "t", Families: []colstore.FamilySchema{{Name: "f"}}}))
	_, err := svc.Scan(t.Context(), "t", service.Scan{
		Read: service.Read{Filter: "PrefixFilter('a')"}, Ranges: []colstore.KeyRange{colstore.Row([]byte("c")), colstore.Row([]byte("b"))},
	})
	require.ErrorIs(t, err, colstore.ErrInvalid)
}
