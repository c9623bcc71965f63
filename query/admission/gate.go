// Package admission bounds how many queries run at once, and their memory.
//
// Nothing tells beforehand how much a query will hold. So one that finds a free
// turn runs under the full limits, and any other takes one of many light places
// and runs under light ones. Only if it outgrows those does it wait for a turn
// and start again.
//
// Invariants:
//   - A query within the light limits never waits for a turn and never runs twice.
//   - A query that waits holds nothing.
//   - A large answer is counted until it is sent or its client has left.
//   - An answer that is being sent keeps others waiting no longer than Options.Patience.
package admission

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"

	"github.com/halitedb/halite/tsdb/allowance"
)

// fullMemory is the most bytes that one query may take.
const fullMemory int64 = 4e9

const (
	minLightPlaces  = 16
	defaultPatience = 20 * time.Second
)

// Options configure a Gate.
type Options struct {
	// Memory is the bytes that heavy queries share. Light ones together may take
	// half as much again, and answers that are being sent a quarter.
	Memory int64
	// Patience is how long an answer that is being sent may keep a place that
	// another query waits for. Then its connection is closed.
	Patience time.Duration
}

// A Gate admits the queries of any number of APIs. A nil one admits all at
// once, with no limit on memory.
type Gate struct {
	turns, light *lane
	sending      *semaphore.Weighted // bytes of the answers that gave up their place
	patience     time.Duration
}

// New returns a gate. It holds nothing that needs closing.
func New(opts Options) *Gate {
	full := max(1, min(opts.Memory, fullMemory))
	places := int64(max(minLightPlaces, 2*runtime.GOMAXPROCS(0)))
	return &Gate{
		turns:    newLane(max(1, opts.Memory/full), full),
		light:    newLane(places, min(full/16, opts.Memory/2/places)),
		sending:  semaphore.NewWeighted(opts.Memory / 4),
		patience: cmp.Or(opts.Patience, defaultPatience),
	}
}

// Fit returns how many things of some size, up to most, a query may hold under
// the full limits and under the light ones.
func (g *Gate) Fit(most int, bytesEach int64) (full, light int) {
	if g == nil {
		return most, most
	}
	full = int(max(1, min(int64(most), g.turns.memory/bytesEach)))
	return full, int(max(1, int64(full)*g.light.memory/g.turns.memory))
}

// An Attempt answers a request under the full limits or the light ones. Its
// context carries an allowance. It must change nothing before it meets a limit,
// and report that as an allowance.ErrExceeded.
type Attempt func(ctx context.Context) error

// IsLight reports whether ctx is that of an attempt under the light limits.
func (g *Gate) IsLight(ctx context.Context) bool {
	return g != nil && allowance.Of(ctx).Limit() < g.turns.memory
}

// Run makes one or two attempts. Any wait, and what follows it, ends at timeout
// after the call; an attempt that starts at once keeps its own time, which spares
// small queries a timer. rc is nil for work that sends no answer to a client.
func (g *Gate) Run(ctx context.Context, rc *fasthttp.RequestCtx, timeout time.Duration, attempt Attempt) error {
	if g == nil {
		return attempt(ctx)
	}
	if g.turns.places.TryAcquire(1) {
		return g.runIn(ctx, g.turns, rc, attempt)
	}
	deadline, lanes := time.Now().Add(timeout), []*lane{g.light, g.turns}
	var err error
	if g.light.places.TryAcquire(1) {
		if err = g.runIn(ctx, g.light, rc, attempt); !errors.Is(err, allowance.ErrExceeded) {
			return err
		}
		lanes = lanes[1:]
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for _, l := range lanes {
		if err = l.enter(ctx); err == nil {
			err = g.runIn(ctx, l, rc, attempt)
		}
		if !errors.Is(err, allowance.ErrExceeded) {
			break
		}
	}
	return err
}

// runIn takes over a place in a lane, and gives it back even after a panic.
func (g *Gate) runIn(ctx context.Context, l *lane, rc *fasthttp.RequestCtx, attempt Attempt) error {
	memory := allowance.New(l.memory)
	defer func() {
		if answer := answerOf(rc); answer != nil {
			answer.keep(g, l, memory.Spent(), rc.Conn())
		} else {
			l.leave()
		}
	}()
	return attempt(allowance.With(ctx, memory))
}
