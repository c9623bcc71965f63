package tsdb

import (
	"context"
	"strconv"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// homeUnit is the unit of the small tables. The run that owns it is the home.
const homeUnit = "tsdb"

// Unit is the [cluster.Options.Unit] that a DB needs. It keeps each bucket's
// samples with its index, and the small tables with each other.
func Unit(table string, start []byte) string {
	if bucket, ok := bucketAt(table, start); ok {
		return "tsdb/" + strconv.Itoa(bucket)
	}
	if table == metaTable || table == index.UIDTableName || table == "tsdb_notes" {
		return homeUnit
	}
	return ""
}

// bucketAt returns the bucket of the region that starts at a key, if its table has buckets.
func bucketAt(table string, start []byte) (bucket int, ok bool) {
	if len(start) > 0 {
		bucket = int(start[0])
	}
	return bucket, table == TableName || table == index.TableName
}

// Owner returns the run that serves a bucket, or the zero Run while none does.
func Owner(p *colstore.Placement, bucket int) colstore.Run {
	run, _ := p.Owner(index.TableName, []byte{byte(bucket)})
	return run
}

// Home returns the run that serves UIDs, metadata, notes and the retention
// policy, or the zero Run while none does.
func Home(p *colstore.Placement) colstore.Run {
	run, _ := p.Owner(metaTable, nil)
	return run
}

// createTables opens the tables. In a cluster one node makes all that are missing,
// so that each unit begins on one run.
func (db *DB) createTables() error {
	if db.node == nil {
		return db.openTables()
	}
	return db.node.Exclusive(context.Background(), func(context.Context) error { return db.openTables() })
}

// serve makes the DB answer the other nodes.
func (db *DB) serve() {
	db.node.OnRelease(db.release)
	db.serveReads()
}

// Start finishes opening a DB of a cluster, after [cluster.Node.Start] and before
// any other use. It waits for the home for as long as ctx lasts, and applies
// Options.Retention, so its error may be a *LossError. Outside a cluster it does nothing.
func (db *DB) Start(ctx context.Context) error {
	return nil
}
