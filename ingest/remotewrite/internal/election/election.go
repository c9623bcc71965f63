// Package election chooses, for each cluster of identical scrapers, the one
// replica whose samples are stored.
//
// Invariants:
//   - A cluster has one leader, until that has been silent for FailoverAfter.
//   - A leader stores only samples newer than all that earlier leaders stored, so
//     two replicas' samples never interleave.
//   - Both hold across a crash: the leader, and a time that none of its samples
//     passes, are durable before those samples are written.
//   - Both hold across nodes, whatever their clocks say: a record is replaced only by
//     a node that has read it, and a new leader starts above its ceiling.
//   - Memory holds at most MaxClusters clusters, and nothing for each series.
package election

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/halitedb/halite/colstore/service"
)

// Limits on clusters.
const (
	MaxClusters  = 10_000  // that are writing at once
	MaxNameBytes = 1 << 10 // of a cluster or a replica; the caller checks it
)

const (
	// headroom is how far a record's ceiling is set above the newest sample. It
	// makes records rare, and widens by as much the gap of a failover that
	// follows a restart.
	headroom = 5 * time.Second
	// maxSkew is how far ahead of the clock a leader's newest sample is taken to
	// be, at most. One stray timestamp must not shut its successor out for days.
	maxSkew = time.Minute
	// beatsPerTimeout divides FailoverAfter into beats. Where records are shared, a node
	// reads one, and a live leader's is written, once in a beat.
	beatsPerTimeout = 6
)

// ErrTooManyClusters is the error of Stand that sending again will not mend.
var ErrTooManyClusters = fmt.Errorf("more than %d HA clusters are writing at once", MaxClusters)

var errDeposed = errors.New("the HA election changed during the request")

// Options configures Elections. Every field but Shared is required.
type Options struct {
	Tables service.Service
	// Shared means that other nodes hold the same elections, in the same tables.
	Shared        bool
	FailoverAfter time.Duration
	Now           func() time.Time
	Logger        *slog.Logger
	Failovers     prometheus.Counter
}

// Elections holds the election of each cluster. It is safe for concurrent use.
type Elections struct {
	opts    Options
	started time.Time
	records records

	mu       sync.Mutex // taken before a cluster's
	clusters map[string]*cluster
	swept    time.Time
}

type cluster struct {
	name string

	mu     sync.Mutex
	term   *Term     // nil before the first election
	heard  time.Time // when the leader last wrote
	absent bool      // the leader is known only from its record
	newest int64     // no leader has stored a later sample through this node
	stored record
	// checked is when stored was last known to be the record, or zero.
	checked time.Time
	// fault is the last failure to reach the record, which those who waited for it share.
	fault   error
	faulted time.Time
	// forgotten stops a request that found the cluster just before it left memory.
	forgotten bool
}

// A Term is one replica's time as leader.
type Term struct {
	// After is the time, in milliseconds, up to which earlier leaders may have
	// stored samples. Up to then, this one may only extend a series.
	After int64

	replica   string
	cluster   *cluster
	elections *Elections
}

// New returns Elections that carry on from those recorded in the tables.
func New(opts Options) *Elections {
	return &Elections{opts: opts, started: opts.Now(), records: records{opts.Tables}, clusters: map[string]*cluster{}}
}

// Stand returns the replica's term if it leads the cluster or can take it over,
// and nil if it is a standby. After any error but ErrTooManyClusters, the
// replica should keep its data and try again.
func (e *Elections) Stand(name, replica string) (*Term, error) {
	now := e.opts.Now()
	c, err := e.cluster(name, now)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.isDue(c, replica, now) {
		if err := c.reach(now, e.opts.Now, func() error { return e.read(context.Background(), c) }); err != nil {
			return nil, fmt.Errorf("read the HA election: %w", err)
		}
	}
	switch {
	case c.term == nil:
	case c.term.replica == replica:
		return c.term, nil
	case e.isSilent(c, now):
		e.opts.Failovers.Inc()
		e.opts.Logger.Info("HA failover", "cluster", name, "from", c.term.replica, "to", replica)
	case c.absent:
		// If the leader died while Halite was down, only the standby has that time's samples.
		return nil, fmt.Errorf("waiting, after a restart, to hear from replica %q of HA cluster %q", c.term.replica, name)
	default:
		return nil, nil
	}
	if e.opts.Shared { // other nodes may have let samples in up to the ceiling
		c.newest = max(c.newest, c.stored.Ceiling)
	}
	c.term, c.heard, c.absent = &Term{c.newest, replica, c, e}, now, false
	return c.term, nil
}

func (e *Elections) beat() time.Duration { return e.opts.FailoverAfter / beatsPerTimeout }

// isDue reports whether the record has to be read before a replica is judged.
func (e *Elections) isDue(c *cluster, replica string, now time.Time) bool {
	if !e.opts.Shared {
		return c.checked.IsZero()
	}
	return now.Sub(c.checked) >= e.beat() || c.term == nil || c.term.replica != replica && e.isSilent(c, now)
}

// reach runs f, which uses the record, unless that has failed since the caller arrived.
// So requests do not queue up behind a table that is out of reach.
func (c *cluster) reach(arrived time.Time, now func() time.Time, f func() error) error {
	if c.faulted.After(arrived) {
		return c.fault
	}
	err := f()
	if err != nil {
		c.fault, c.faulted = err, now()
	}
	return err
}

// read takes up the record, if it has changed.
func (e *Elections) read(ctx context.Context, c *cluster) error {
	asked := e.opts.Now()
	r, err := e.records.get(ctx, c.name)
	if err != nil {
		return err
	}
	isFirst, isKnown := c.checked.IsZero(), bytes.Equal(r.text, c.stored.text)
	if c.stored, c.checked = r, asked; isKnown || r.text == nil {
		return nil
	}
	if isFirst && !e.opts.Shared {
		c.newest = r.Ceiling
	}
	heard := e.started // time for which Halite was down is not the leader's silence
	written := time.UnixMilli(r.Heard)
	if c.absent = written.Before(e.started.Truncate(time.Millisecond)); !c.absent {
		// The leader may have been heard for a beat more, without another record.
		heard = asked.Add(min(written.Sub(asked), 0) + e.beat())
	}
	if !c.term.isIn(r) {
		c.term, c.heard = &Term{r.After, r.Leader, c, e}, heard
	} else if heard.After(c.heard) {
		c.heard = heard
	}
	return nil
}

// isIn reports whether t, which may be nil, is the term of a record.
func (t *Term) isIn(r record) bool { return t != nil && r.Leader == t.replica && r.After == t.After }

func (e *Elections) isSilent(c *cluster, now time.Time) bool {
	return now.Sub(c.heard) >= e.opts.FailoverAfter
}

// Renew notes that the leader is alive and about to store samples up to the time
// newest. It must store none unless the result is nil.
func (t *Term) Renew(ctx context.Context, newest int64) error {
	c, e := t.cluster, t.elections
	now := e.opts.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.term == t && !c.forgotten {
		if c.absent = false; now.After(c.heard) {
			c.heard = now
		}
		c.newest = max(c.newest, min(newest, now.Add(maxSkew).UnixMilli()))
		isRecent := !e.opts.Shared || now.Sub(time.UnixMilli(c.stored.Heard)) < e.beat()
		if t.isIn(c.stored) && c.stored.Ceiling >= c.newest && isRecent {
			return nil
		}
		if err := c.reach(now, e.opts.Now, func() error { return t.record(ctx, now) }); err != nil {
			return fmt.Errorf("record the HA election: %w", err)
		}
	}
	return errDeposed
}

// record writes the term's record or, if another has come first, reads that.
func (t *Term) record(ctx context.Context, now time.Time) error {
	c, e := t.cluster, t.elections
	r := record{Leader: t.replica, After: t.After, Ceiling: max(c.stored.Ceiling, c.newest+headroom.Milliseconds())}
	if e.opts.Shared {
		r.Heard = now.UnixMilli()
	}
	replaced, err := e.records.replace(ctx, c.name, c.stored, &r)
	if err != nil {
		return err
	}
	if !replaced {
		return e.read(ctx, c)
	}
	if c.stored, c.checked = r, now; e.opts.Shared {
		c.heard = now.Add(e.beat()) // as other nodes will take it
	}
	return nil
}

// cluster returns the named cluster, whose record may not have been read yet.
func (e *Elections) cluster(name string, now time.Time) (*cluster, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.clusters[name]; c != nil {
		return c, nil
	}
	if len(e.clusters) == MaxClusters {
		if e.forgetSilent(now); len(e.clusters) == MaxClusters {
			return nil, ErrTooManyClusters
		}
	}
	c := &cluster{name: name, heard: now, newest: math.MinInt64}
	e.clusters[name] = c
	return c, nil
}

// forgetSilent drops the clusters that any replica could take over. Their records remain.
func (e *Elections) forgetSilent(now time.Time) {
	if now.Sub(e.swept) < time.Second {
		return
	}
	e.swept = now
	maps.DeleteFunc(e.clusters, func(_ string, c *cluster) bool {
		if !c.mu.TryLock() { // it is in use
			return false
		}
		defer c.mu.Unlock()
		c.forgotten = e.isSilent(c, now)
		return c.forgotten
	})
}
