package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/tsdb"
)

// ownTables are the tables of tsdb and of the HA election. Some are made only
// when they are first needed.
var ownTables = []string{tsdb.TableName, "tsdb_index", "tsdb_meta", "tsdb_notes", "tsdb_uid", "ha"}

// userTables is the store as its doors show it: the server's own tables can only
// be read, and their names cannot be taken.
type userTables struct{ service.Service }

func newUserTables(store *colstore.Store) service.Service {
	return userTables{service.Embed(store, ownTables...)}
}

func (u userTables) CreateTable(ctx context.Context, schema colstore.TableSchema, splits ...[]byte) error {
	if err := checkNotReserved(schema.Name); err != nil {
		return err
	}
	return u.Service.CreateTable(ctx, schema, splits...)
}

func (u userTables) Clone(ctx context.Context, snapshot, table string) error {
	if err := checkNotReserved(table); err != nil {
		return err
	}
	return u.Service.Clone(ctx, snapshot, table)
}

func checkNotReserved(table string) error {
	bare := table[strings.LastIndex(table, ":")+1:]
	if colstore.NamespaceOf(table) == colstore.DefaultNamespace && slices.Contains(ownTables, bare) {
		return fmt.Errorf("%w: the name %s is reserved", service.ErrProtected, table)
	}
	return nil
}
