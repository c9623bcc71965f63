package colstore

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/halitedb/halite/colstore/storage"
)

// Limits on what can be written.
const (
	MaxRowKeySize = 64 << 10
	// MaxCellSize bounds a qualifier and its value together.
	MaxCellSize = 16 << 20
	// MaxBatchSize bounds the encoded writes of one Batch or Mutation.
	MaxBatchSize = 512 << 20
	// MaxFamilies bounds those of a table, since a flush writes a file for each.
	MaxFamilies = 100
)

// Options configure a Store. Only Storage is required.
type Options struct {
	// Storage stays the caller's to close, after the Store.
	Storage storage.Storage
	// Memory is all that memstores and the block cache may use. Default 512 MiB.
	Memory int64
	// RegionSplitSize is the size past which a region splits. Default 4 GiB.
	RegionSplitSize int64
	// RegionSplitRate is the write load, in cells a second, that splits a region
	// when it lasts for several check intervals. Default 500,000.
	RegionSplitRate int64
	// CheckInterval is how often load is measured and idle data is looked after.
	// Default 15 s.
	CheckInterval time.Duration
	Logger        *slog.Logger
	// Now gives cells their timestamps and decides what has expired.
	Now func() time.Time
	// Sharing is set if other stores use the same Storage at the same time.
	Sharing *Sharing
}

func (o Options) validate() error {
	switch {
	case o.Storage == nil:
		return invalid("Options.Storage is not set")
	case min(o.Memory, o.RegionSplitSize, o.RegionSplitRate, int64(o.CheckInterval)) < 0:
		return invalid("Options.Memory, RegionSplitSize, RegionSplitRate and CheckInterval cannot be negative")
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.Memory = cmp.Or(o.Memory, 512<<20)
	o.RegionSplitSize = cmp.Or(o.RegionSplitSize, 4<<30)
	o.RegionSplitRate = cmp.Or(o.RegionSplitRate, 500_000)
	o.CheckInterval = cmp.Or(o.CheckInterval, 15*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}

// A third of the memory is the limit of the active memtable, and a third that of
// the one being flushed. A memtable's 32-bit page addresses cap its share.
func (o Options) memtableLimit() int64 { return min(o.Memory/3, 16<<30) }

// cacheStep is the growth of the memtables at which the block cache makes way.
func (o Options) cacheStep() int64 { return max(o.Memory/64, 1) }
