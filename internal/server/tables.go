package server

import (
	"context"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/tsdb"
)

// metricTables are those that hold metrics, tsdb's own first. Some, as that of the HA
// election, are made only when first needed.
var metricTables = []string{tsdb.TableName, "tsdb_index", "tsdb_meta", "tsdb_notes", "tsdb_uid", "ha"}

// newGuardedTables returns the store as its doors show it, and the policy that rules
// them. Rights on metrics are grants on tsdb's table, and its other tables follow that.
func newGuardedTables(ctx context.Context, store *colstore.Store) (*access.Guard, *access.Policy, error) {
	follows := map[string]string{}
	for _, table := range metricTables[1:] {
		follows[table] = tsdb.TableName
	}
	tables := service.Embed(store, metricTables...)
	policy, err := access.OpenPolicy(ctx, tables)
	if err != nil {
		return nil, nil, err
	}
	return access.NewGuard(tables, policy, access.GuardOptions{Follows: follows}), policy, nil
}
