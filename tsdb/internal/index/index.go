// Package index maps label sets to series IDs, and matchers and times to series.
//
// Each salt bucket numbers its own series and keeps all it knows of them under
// its own key prefix. Consecutive IDs form a page, the unit of writing, and
// sixteen pages a volume, the unit of searching. docs/formats/tsdb.md gives the
// bytes.
//
// Invariants:
//   - A series' identity is its whole label set. Hashes only find candidates.
//   - A record, once added, stays as it is until a removal, so whatever was
//     derived from the first n series of a volume needs only extending.
//   - Every series that has a record is present in some window. A removal that
//     takes its last window takes the record too, and leaves the ID unused.
//   - All writes go through one flush at a time. A series' record is durable no
//     later than its presence, and its metric's UID no later than the record.
//   - Queries see a view of a bucket, which holds only what is durable. What a
//     failed flush held stays queued for the next.
//   - Queries take no lock that adding a series needs.
package index

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/cache"
)

// ErrMalformed reports a stored cell that this package cannot have written.
var ErrMalformed = errors.New("malformed index cell")

// Key names a series in storage.
type Key struct {
	ID     uint64 // unique within the bucket
	Metric uint32 // the UID of the metric name
	Salt   uint8  // the bucket
}

// Bucket returns the salt bucket that holds the series.
func (k Key) Bucket() int { return int(k.Salt) }

// Series is a label set and the key of its samples.
type Series struct {
	Labels labels.Labels
	Key
}

// Options configures an Index.
type Options struct {
	Buckets    int
	CacheBytes int64
	// PageSeries closes pages at this many series, if it is not zero. It lets a
	// test fill pages and volumes with few series.
	PageSeries int
	// OpenProbe is needed once samples expire or are removed.
	OpenProbe func() (Probe, error)
	// Shared says that the store owns only some of the tables. Every bucket then
	// begins closed, and adding a series assigns no UID: see [Request].
	Shared bool
}

// Index is the series index of all buckets. It is safe for concurrent use.
type Index struct {
	UIDs *UIDs

	shared     bool
	table      *table
	metrics    *metricUIDs
	buckets    []*bucket
	pageSeries int
	openProbe  func() (Probe, error)
	flusher    flusher
	batch      batch // belongs to the flush under way
	created    atomic.Int64
	expiry     atomic.Pointer[func() *Expiry]
	// removing is shared by searches, and held by a removal while it changes the
	// cells and caches that they read.
	removing sync.RWMutex

	budget    *cache.Budget
	pages     *cache.Map[rangeKey, *page]
	labelSets *cache.Map[rangeKey, *labelSets]
	names     *cache.Map[rangeKey, *nameIndex]
	labels    *cache.Map[labelKey, *labelIndex]
	days      *cache.Map[dayKey, *day]
	hashRows  *cache.Map[hashRowKey, *hashRow]
}

// Open opens the index in store, creating its tables if need be.
func Open(store *colstore.Store, opts Options) (*Index, error) {
	budget := cache.NewBudget(opts.CacheBytes)
	x := &Index{
		batch:      batch{cells: store.NewBatch()},
		shared:     opts.Shared,
		pageSeries: pageSize,
		openProbe:  opts.OpenProbe,
		budget:     budget,
		pages:      cache.NewMap[rangeKey, *page](budget),
		labelSets:  cache.NewMap[rangeKey, *labelSets](budget),
		names:      cache.NewMap[rangeKey, *nameIndex](budget),
		labels:     cache.NewMap[labelKey, *labelIndex](budget),
		days:       cache.NewMap[dayKey, *day](budget),
		hashRows:   cache.NewMap[hashRowKey, *hashRow](budget),
	}
	if opts.PageSeries > 0 {
		x.pageSeries = min(opts.PageSeries, pageSize)
	}
	var err error
	if x.table, err = openIndexTable(store, opts.Buckets); err != nil {
		return nil, err
	}
	if x.UIDs, err = openUIDs(store, budget); err != nil {
		return nil, err
	}
	x.metrics = x.UIDs.metrics
	for salt := range opts.Buckets {
		b := &bucket{index: x, salt: uint8(salt)}
		b.close()
		x.buckets = append(x.buckets, b)
		if !opts.Shared {
			if err := x.OpenBucket(salt); err != nil {
				return nil, err
			}
		}
	}
	return x, nil
}

// Created returns how many series were added since Open.
func (x *Index) Created() int64 { return x.created.Load() }

// DropCaches empties the caches.
func (x *Index) DropCaches() { x.budget.Clear() }

// CacheBytes returns the present size of the caches.
func (x *Index) CacheBytes() int64 { return x.budget.Used() }
