package querytest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

// clustered is whether Main is in its second pass.
var clustered bool

// Main is a TestMain that runs a package's tests on one node, and then again with
// [Open] giving a cluster. Benchmarks and fuzzing run once.
func Main(m *testing.M) {
	code := m.Run()
	if code == 0 && flag.Lookup("test.bench").Value.String()+flag.Lookup("test.fuzz").Value.String()+flag.Lookup("test.list").Value.String() == "" {
		fmt.Println("on three nodes:")
		clustered = true
		code = m.Run()
	}
	os.Exit(code)
}

// Fewer returns n in Main's first pass and less in its second, where a round costs more.
func Fewer(n, less int) int {
	if clustered {
		return less
	}
	return n
}

// Database is an empty database, of one node or of three.
type Database struct {
	// DB is that of the node to ask.
	DB *tsdb.DB

	stores []*colstore.Store
}

// Open returns a database that is closed with the test. In a cluster it calls build,
// unless that is nil, with each node's DB, to make there what answers the others.
func Open(t testing.TB, build func(*tsdb.DB)) Database {
	t.Helper()
	if !clustered {
		db, store := tsdbtest.Open(t)
		return Database{db, []*colstore.Store{store}}
	}
	c := tsdbtest.OpenCluster(t, 3, tsdb.Options{})
	c.MoveHome(c.Nodes[1])
	d := Database{DB: c.DBs[0]}
	for i, node := range c.Nodes {
		if d.stores = append(d.stores, node.Store()); build != nil {
			build(c.DBs[i])
		}
	}
	return d
}

// Compact moves all that was written into files.
func (d Database) Compact(ctx context.Context) (err error) {
	for _, store := range d.stores {
		err = errors.Join(err, store.Compact(ctx))
	}
	return err
}
