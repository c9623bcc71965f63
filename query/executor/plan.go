// Package executor runs the part of a query that touches samples, for every
// query language: it decodes each selected series into reused columns, passes
// them through a Kernel, and adds the outcome to the Fold of the series' group.
// A front end brings the kernels and folds that give its language its meaning.
//
// Invariants:
//   - A worker holds the raw samples of one series at a time.
//   - The series are cut into consecutive shards. A shard's folds take its
//     series in order, and shards merge in order, so scheduling never changes a
//     result. Nothing else passes between shards.
//   - In a cluster the owner of each salt bucket runs its part of the plan, and
//     sends back folds. They merge in order of first bucket, and only once every
//     bucket is in exactly one part that succeeded.
//   - An owner hands none of its part on, so no two nodes wait for each other's turn.
//   - Run leaves no goroutine behind, and a panic in one comes back as an error.
package executor

import (
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// Plan is one pass over a set of series. V is what the kernel makes of a
// series, typically a view of the kernel's own buffers. F is a pointer type.
type Plan[V any, F Fold[V, F]] struct {
	// Series is read fastest in the order that tsdb's Select gives.
	Series []tsdb.Series
	// Span is the times to read from each series.
	Span column.Span
	// Groups assigns series to folds. If nil, series i is alone in group i.
	Groups *Groups
	// NewKernel is called once by each worker, perhaps concurrently.
	NewKernel func() Kernel[V]
	// NewFold returns an empty fold. It is called, perhaps concurrently, when
	// a shard first has something to add to the group.
	NewFold func(group int) F
	// Recipe lets the plan run, in a cluster, on the owners of its series, and
	// the folds must then be WireFolds. If it is nil, the samples come to this node.
	Recipe Recipe
}

// Kernel transforms one series at a time: a window function, downsampling, a
// rate. It belongs to one goroutine, and so may keep scratch between series.
type Kernel[V any] interface {
	// Apply transforms the samples of Plan.Series[series], of which there is at
	// least one. It may overwrite them. They and the outcome need only stay
	// valid until the next call. If ok is false the series adds nothing to its
	// group. An error ends the run, and Run returns it as it is.
	Apply(series int, samples *tsdb.Samples) (outcome V, ok bool, err error)
	// Close is called when the worker is done, so that scratch can be pooled.
	Close()
}

// ReaderUser is a Kernel that reads more of a series than its samples, such as
// its histograms. It is given its worker's reader before the first Apply.
type ReaderUser interface {
	UseReader(*tsdb.Reader)
}

// Fold is the partial result of one group. One goroutine uses it at a time.
type Fold[V, F any] interface {
	comparable
	// Add takes in the outcome of Plan.Series[series], and copies what it keeps.
	Add(series int, outcome V) error
	// Merge takes in a fold of other series of the same group, which in a cluster
	// may come before, after or among this one's. That fold is not used again, so
	// its buffers may be taken over.
	Merge(other F) error
}
