// Package ycsb drives a table of rows and cells in the manner of the Yahoo! Cloud
// Serving Benchmark. docs/benchmark.md describes the method.
//
// Invariants:
//   - The seed alone decides what each client asks, so all stores get the same operations.
//   - Every cell that is read is checked, and so is the absence of any other.
//   - A cell has one writer, so a reader knows which of its versions it may see.
package ycsb

import "context"

// The one table and family of a store under test.
const (
	tableName  = "usertable"
	familyName = "f"
)

// A Store is a table under test, or a door to one.
type Store interface {
	// Connect returns a client for one goroutine.
	Connect(ctx context.Context) (Client, error)
}

// A Client reads and writes the table. It keeps none of its arguments.
type Client interface {
	// Put returns once the cells are durable. Those of a row are adjacent.
	Put(ctx context.Context, cells []Cell) error
	// Get visits the cells of a row, in order.
	Get(ctx context.Context, row []byte, visit Visitor) error
	// Scan visits the cells of up to limit rows from start on, in order.
	Scan(ctx context.Context, start []byte, limit int, visit Visitor) error
	Close() error
}

// A Cell is one field of a row.
type Cell struct{ Row, Column, Value []byte }

// A Visitor borrows a cell for the length of the call.
type Visitor func(row, column, value []byte)

// An Engine is a Store in this process.
type Engine interface {
	Store
	// Flush writes what is in memory to files.
	Flush(ctx context.Context) error
	// Busy reports whether a flush or compaction is under way.
	Busy() bool
	// FileBytes is the size of the live files, without the log.
	FileBytes() int64
	Close() error
}

// A rowLimit ends a stream of cells after some rows.
type rowLimit struct {
	left int
	last [keySize]byte
}

func (l *rowLimit) admits(row []byte) bool {
	if string(row) != string(l.last[:]) {
		copy(l.last[:], row)
		l.left--
	}
	return l.left >= 0
}
