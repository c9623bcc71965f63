// Package service is the one API behind every door to the wide-column store. The
// shell and the gateways are written against [Service], which a store in the same
// process ([Embed]) and a client of a server both implement.
//
// Tables are named, every call takes a context, and all arguments are plain data.
// Errors are colstore's, and errors.Is tells them apart on either side of a network.
package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/halitedb/halite/colstore"
)

// ErrProtected refuses a change to a table that belongs to the server.
var ErrProtected = errors.New("table belongs to the server and can only be read")

// ErrSchemaChanged refuses an Alter that started from an outdated schema.
var ErrSchemaChanged = errors.New("the table's schema has changed since it was read")

// ErrTooManyScans refuses a scan while too many others are open.
var ErrTooManyScans = errors.New("too many scanners")

// Service is a wide-column store.
type Service interface {
	Data
	Admin
}

// Data reads and writes rows.
type Data interface {
	// Get returns the cells of each of the rows, in the order asked. A row that
	// does not exist has none.
	Get(ctx context.Context, table string, read Read, rows ...[]byte) ([][]colstore.Cell, error)
	// Scan opens a scan, which ends with ctx and must be closed.
	Scan(ctx context.Context, table string, scan Scan) (Scanner, error)
	// Mutate applies mutations in order, each atomically, and returns once all are
	// durable. After an error some may have been applied.
	Mutate(ctx context.Context, table string, mutations ...*colstore.Mutation) error
	// Apply is colstore's Table.Apply.
	Apply(ctx context.Context, table string, check *colstore.Check, m *colstore.Mutation) (colstore.Result, error)
	// Load starts a bulk load, which ends with ctx and must be closed.
	Load(ctx context.Context, table string) (Loader, error)
}

// Scanner streams cells as a colstore.Scanner does.
type Scanner interface {
	Next() bool
	// Cell is valid until the next call of Next or Close.
	Cell() *colstore.Cell
	Err() error
	Close()
}

// Loader is a bulk load, as a colstore.Loader is. An error of Add may be reported
// only by a later call.
type Loader interface {
	Add(ctx context.Context, m *colstore.Mutation) error
	Commit(ctx context.Context) error
	Close()
}

// Admin looks after namespaces, tables and snapshots.
type Admin interface {
	// Nodes returns the addresses of a cluster's nodes, sorted. A single node gives none.
	Nodes(ctx context.Context) ([]string, error)

	Namespaces(ctx context.Context) ([]string, error)
	CreateNamespace(ctx context.Context, name string) error
	DropNamespace(ctx context.Context, name string) error

	// Tables returns the names of all tables, sorted.
	Tables(ctx context.Context) ([]string, error)
	// Outline is Describe without regions and sizes, for which a cluster asks every owner.
	Outline(ctx context.Context, table string) (Description, error)
	Describe(ctx context.Context, table string) (Description, error)
	CreateTable(ctx context.Context, schema colstore.TableSchema, splits ...[]byte) error
	// Alter replaces the schema of the table that to names, if it is still from, as
	// Describe gave it; otherwise it fails with ErrSchemaChanged. A family that is
	// left out is destroyed. [ChangeSchema] does the reading and retrying.
	Alter(ctx context.Context, from, to colstore.TableSchema) error
	// Do carries out an action on a table, and returns when it is done.
	Do(ctx context.Context, table string, action Action) error
	// Split and Merge are those of colstore's Table.
	Split(ctx context.Context, table string, key []byte) error
	Merge(ctx context.Context, table string, key []byte) error

	Snapshots(ctx context.Context) ([]colstore.SnapshotInfo, error)
	Snapshot(ctx context.Context, table, snapshot string) error
	Clone(ctx context.Context, snapshot, table string) error
	// Restore puts a snapshot back in its table, which must be disabled, or makes
	// that table anew if it was dropped.
	Restore(ctx context.Context, snapshot string) error
	DeleteSnapshot(ctx context.Context, snapshot string) error
}

// Action is something done to a whole table.
type Action string

// The actions. Each is the method of that name of colstore's Table or Store.
const (
	Enable   Action = "enable"
	Disable  Action = "disable"
	Drop     Action = "drop"
	Truncate Action = "truncate"
	Flush    Action = "flush"
	Compact  Action = "compact"
)

// Description is a table's schema and state.
type Description struct {
	Schema  colstore.TableSchema
	Enabled bool
	// Protected tables can only be read.
	Protected bool
	Regions   []colstore.RegionInfo
	// Owners has the address of each region's node. A single node gives none.
	Owners []string
	Sizes  []colstore.FamilySize
}

// NodeOf returns the address of the node of a region, by its place, or else self.
func (d *Description) NodeOf(region int, self string) string {
	if region < len(d.Owners) {
		return d.Owners[region]
	}
	return self
}

// RegionName returns a region's name in HBase's form, whose id is its place counted from 1.
func (d *Description) RegionName(region int) string {
	return fmt.Sprintf("%s,%s,%d", d.Regions[region].Table, d.Regions[region].Start, region+1)
}
