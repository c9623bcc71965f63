package tsdb

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/tsdb/retention"
)

// Defaults of [Options].
const (
	DefaultSaltBuckets = 16
	DefaultMemory      = 256 << 20
	DefaultMaxFuture   = 48 * time.Hour
)

// MaxSaltBuckets is the most buckets that the one byte of salt can tell apart.
const MaxSaltBuckets = 256

// Options configures a DB. The zero value gives the defaults.
type Options struct {
	// SaltBuckets is fixed when the database is made. Zero means the stored
	// count; any other must equal it.
	SaltBuckets int
	// Memory is the size of the caches in bytes. Half is a hard limit for what
	// is read from the index. Half is for the series being written; they may
	// pass it, but then leave memory as soon as they fall idle. In a cluster,
	// storing the samples that nodes forward takes up to half as much again.
	Memory int64
	// MaxActiveSeries is the number of active series at which new ones are
	// refused. Zero means what Memory has room for.
	MaxActiveSeries int64
	// MaxFuture is how far ahead of the clock a sample may lie.
	MaxFuture time.Duration
	// Retention changes the policy that is stored in the database. If that would
	// remove data, Open returns a *LossError unless ConfirmRetention is set,
	// which also vouches for a clock that has moved far ahead.
	Retention        retention.Change
	ConfirmRetention bool

	// Node, if set, makes the DB answer for the whole cluster. The store must be
	// the node's, the node's Unit must be [Unit], and [DB.Start] must be called.
	Node *cluster.Node

	Now    func() time.Time
	Logger *slog.Logger

	pageSeries int // see index.Options
}

func (o Options) check() error {
	switch {
	case o.SaltBuckets < 0 || o.SaltBuckets > MaxSaltBuckets:
		return fmt.Errorf("the number of salt buckets must be from 1 to %d, not %d", MaxSaltBuckets, o.SaltBuckets)
	case o.Memory < 0:
		return errors.New("the option Memory is negative")
	case o.MaxActiveSeries < 0:
		return errors.New("the option MaxActiveSeries is negative")
	case o.MaxFuture < 0:
		return errors.New("the option MaxFuture is negative")
	}
	return o.Retention.Check()
}

// withDefaults leaves SaltBuckets to the stored count.
func (o Options) withDefaults() Options {
	o.Memory = cmp.Or(o.Memory, DefaultMemory)
	o.MaxActiveSeries = cmp.Or(o.MaxActiveSeries, max(o.Memory/memoryPerSeries, minActiveSeries))
	o.MaxFuture = cmp.Or(o.MaxFuture, DefaultMaxFuture)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}
