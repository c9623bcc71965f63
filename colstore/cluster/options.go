package cluster

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/halitedb/halite/colstore"
)

const defaultBalanceInterval = 5 * time.Second

// Options configure a Node. The first four are required.
type Options struct {
	// Store is what the node's store is opened with, but for Sharing. Its Logger is the node's too.
	Store colstore.Options
	// Seal is the store's colstore.Sharing.Seal.
	Seal        func(log string) (written bool, err error)
	Coordinator Coordinator
	// Address is the HOST:PORT at which other nodes reach [Node.ServeConn].
	Address string

	// Unit names the group of regions, of any tables, that the one starting at a key must
	// share a node with. "" is the region alone, as all are if Unit is nil.
	Unit func(table string, start []byte) string
	// Lease is how long a silent node keeps its place, and must be the same on all
	// nodes. A dead node's regions are back after about twice that. Default 4 s.
	Lease time.Duration
	// Heartbeat is how often a node renews its lease and looks at the others. Default Lease/8.
	Heartbeat time.Duration
	// Clock measures leases. It is the monotonic time since any fixed moment.
	Clock func() time.Duration
	// WallClock can only end a node's trust in its lease sooner. Unlike Clock, it counts the
	// time for which a machine was suspended. Default time.Now.
	WallClock func() time.Time
	// Patience is how long [Node.Retry] goes on. Default 15 s.
	Patience time.Duration
	// BalanceInterval is how often the master measures load and evens it out. Default 5 s.
	// If it is negative, units are neither balanced nor reunited.
	BalanceInterval time.Duration
	// CollectInterval is how often the master deletes files that nobody needs. Default 1 min.
	CollectInterval time.Duration
}

func (o Options) withDefaults() Options {
	o.Store.Logger = cmp.Or(o.Store.Logger, slog.New(slog.DiscardHandler))
	o.Lease = cmp.Or(o.Lease, 4*time.Second)
	o.Heartbeat = cmp.Or(o.Heartbeat, o.Lease/8)
	o.Patience = cmp.Or(o.Patience, 15*time.Second)
	o.BalanceInterval = cmp.Or(o.BalanceInterval, defaultBalanceInterval)
	o.CollectInterval = cmp.Or(o.CollectInterval, time.Minute)
	if o.Clock == nil {
		start := time.Now()
		o.Clock = func() time.Duration { return time.Since(start) }
	}
	if o.WallClock == nil {
		o.WallClock = time.Now
	}
	if o.Unit == nil {
		o.Unit = func(string, []byte) string { return "" }
	}
	return o
}

// trust is how long a node serves after it sent a renewal. The rest of the lease is the
// margin for clocks that run at different speeds.
func (o Options) trust() time.Duration { return o.Lease - o.Lease/8 }

// sampleInterval is how often a node notes the traffic of its regions.
func (o Options) sampleInterval() time.Duration {
	if o.BalanceInterval < 0 {
		return defaultBalanceInterval / 2
	}
	return o.BalanceInterval / 2
}
