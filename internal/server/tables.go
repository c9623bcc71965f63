package server

import (
	"context"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/routed"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/tsdb"
)

// metricTables are those that hold metrics, tsdb's own first. Some, as that of the HA
// election, are made only when first needed.
var metricTables = []string{tsdb.TableName, "tsdb_index", "tsdb_meta", "tsdb_notes", "tsdb_uid", "ha"}

// tableStack is the store's tables, as the server and as its doors see them.
type tableStack struct {
	own     service.Service // neither protected nor guarded
	guarded *access.Guard
	policy  *access.Policy // which must be closed
}

// openTables stacks the tables of a store or, unless node is nil, of its whole cluster.
// Rights on metrics are grants on tsdb's table, and its other tables follow that.
func openTables(ctx context.Context, store *colstore.Store, node *cluster.Node) (t tableStack, err error) {
	var peers access.Peers
	if t.own = service.Embed(store); node != nil {
		all := routed.New(node)
		t.own, peers = all, all
	}
	if t.policy, err = access.OpenSharedPolicy(ctx, t.own, peers); err != nil {
		return t, err
	}
	follows := map[string]string{}
	for _, table := range metricTables[1:] {
		follows[table] = tsdb.TableName
	}
	t.guarded = access.NewGuard(service.Protect(t.own, metricTables...), t.policy, access.GuardOptions{Follows: follows})
	return t, nil
}

func (t tableStack) close() {
	if t.policy != nil {
		t.policy.Close()
	}
}
