// Package election chooses, for each cluster of identical scrapers, the one
// replica whose samples are stored.
//
// Invariants:
//   - A cluster has one leader, until that has been silent for FailoverAfter.
//   - A leader stores only samples newer than all that earlier leaders stored, so
//     two replicas' samples never interleave.
//   - Both hold across a crash: the leader, and a time that none of its samples
//     passes, are durable before those samples are written.
//   - Memory holds at most MaxClusters clusters, and nothing for each series.
package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/halitedb/halite/colstore"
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
)

// ErrTooManyClusters is the error of Stand that sending again will not mend.
var ErrTooManyClusters = fmt.Errorf("more than %d HA clusters are writing at once", MaxClusters)

var errDeposed = errors.New("the HA election changed during the request")

// Options configures Elections. Every field is required.
type Options struct {
	Store         *colstore.Store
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
	newest int64     // no leader has stored a later sample
	stored record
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

// New returns Elections that carry on from those recorded in the store.
func New(opts Options) *Elections {
	return &Elections{opts: opts, started: opts.Now(), records: records{store: opts.Store}, clusters: map[string]*cluster{}}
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
	c.term, c.heard, c.absent = &Term{c.newest, replica, c, e}, now, false
	return c.term, nil
}

func (e *Elections) isSilent(c *cluster, now time.Time) bool {
	return now.Sub(c.heard) >= e.opts.FailoverAfter
}

// Renew notes that the leader is alive and about to store samples up to the time
// newest. It must store none unless the result is nil.
func (t *Term) Renew(ctx context.Context, newest int64) error {
	c, e := t.cluster, t.elections
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.term != t || c.forgotten {
		return errDeposed
	}
	c.heard, c.absent = e.opts.Now(), false
	c.newest = max(c.newest, min(newest, c.heard.Add(maxSkew).UnixMilli()))
	if c.stored.Leader == t.replica && c.stored.After == t.After && c.stored.Ceiling >= c.newest {
		return nil
	}
	r := record{Leader: t.replica, After: t.After, Ceiling: c.newest + headroom.Milliseconds()}
	if err := e.records.put(ctx, c.name, r); err != nil {
		return fmt.Errorf("record the HA election: %w", err)
	}
	c.stored = r
	return nil
}

// cluster returns the named cluster, reading its record if it is not in memory.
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
	r, found, err := e.records.get(name)
	if err != nil {
		return nil, fmt.Errorf("read the HA election: %w", err)
	}
	if found {
		// Time for which Halite was down is not the leader's silence.
		c.term, c.heard, c.absent = &Term{r.After, r.Leader, c, e}, e.started, true
		c.newest, c.stored = r.Ceiling, r
	}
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
		c.mu.Lock()
		defer c.mu.Unlock()
		c.forgotten = e.isSilent(c, now)
		return c.forgotten
	})
}
