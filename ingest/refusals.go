// Package ingest holds what the ways into Halite, its doors, have in common.
// Each door is a package below this one.
//
// Invariants of every door:
//   - A write is acknowledged only once it is durable.
//   - Samples are judged singly: a bad one costs none of its neighbours.
//   - Nothing is dropped in silence: each refusal is counted under a reason.
//   - Labels are parsed only when their raw bytes have not been seen before.
package ingest

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/halitedb/halite/tsdb"
)

const (
	// logInterval is the least time between log lines for one door and reason.
	logInterval = time.Minute
	maxRecent   = 100
)

// Refusals counts and logs the input that the doors turn away. It is safe for
// concurrent use.
type Refusals struct {
	total  *prometheus.CounterVec
	logger *slog.Logger

	mu     sync.Mutex
	logged map[doorReason]logState
	recent []Incident
}

type doorReason struct {
	door   string
	reason tsdb.Reason
}

type logState struct {
	last     time.Time
	unlogged int
}

// An Incident is a Cause, with where and when it arose.
type Incident struct {
	Time time.Time
	Door string
	Cause
}

// NewRefusals returns a Refusals whose counter is registered with reg, unless
// that is nil.
func NewRefusals(reg prometheus.Registerer, logger *slog.Logger) *Refusals {
	return &Refusals{
		total: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "halite_ingest_refused_total",
			Help: "Samples that were refused. Input too broken to count its samples counts as one.",
		}, []string{"door", "reason"}),
		logger: logger,
		logged: map[doorReason]logState{},
	}
}

// Record takes note of what the named door has refused.
func (r *Refusals) Record(door string, tally Tally) {
	for _, cause := range tally {
		r.total.WithLabelValues(door, string(cause.Reason)).Add(float64(cause.Count))
		if count := r.remember(Incident{time.Now(), door, cause}); count > 0 {
			r.logger.Warn("input refused", "door", door, "reason", cause.Reason, "count", count,
				"error", cause.Detail, "example", cause.Example)
		}
	}
}

// remember keeps in among the recent incidents. If a log line is due, it
// returns how many refusals that line stands for.
func (r *Refusals) remember(in Incident) (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent = append(r.recent[max(0, len(r.recent)+1-maxRecent):], in)

	key := doorReason{in.Door, in.Reason}
	state := r.logged[key]
	state.unlogged += in.Count
	if in.Time.Sub(state.last) >= logInterval {
		count, state = state.unlogged, logState{last: in.Time}
	}
	r.logged[key] = state
	return count
}

// Recent returns the latest incidents, oldest first.
func (r *Refusals) Recent() []Incident {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.recent)
}
