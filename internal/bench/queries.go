package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/internal/bench/load"
)

// A phase is a state of the server in which the queries are timed.
type phase int

const (
	inMemory phase = iota
	duringIngest
	onFiles
	phaseCount
)

func (p phase) String() string { return [...]string{"memory", "live", "files"}[p] }

func (p phase) title() string {
	return "Queries " + [...]string{"on recent data", "during ingest", "on compacted files"}[p]
}

// burst is how long a query is repeated in each round, so that a quick one is timed often enough for a steady median.
const burst = 10 * time.Millisecond

// timings holds the repetitions of each query, by its name. Repetition n is the same request on every server.
type timings map[string]*repetitions

type repetitions struct {
	uri       func(repetition int) string
	latencies []time.Duration
	answers   []answer
	err       error // what ended them early
}

// An asker times the queries of one phase, one request at a time.
type asker struct {
	*trial
	timings timings
	parser  fastjson.Parser
}

func (t *trial) newAsker(p phase) *asker {
	a := &asker{trial: t, timings: timings{}}
	for _, q := range t.workload.Queries {
		if q.Twin == "" || t.program.OpenTSDB {
			// Each phase has its own numbers, so that it does not repeat the requests of the one before.
			uri := func(n int) string { return q.URI(t.Seed, n*int(phaseCount)+int(p)) }
			a.timings[q.Name] = &repetitions{uri: uri}
		}
	}
	t.result.phases[p] = a.timings
	return a
}

func (t *trial) queryQuietly(p phase) func(context.Context) error {
	return func(ctx context.Context) error {
		a := t.newAsker(p)
		for _, q := range t.workload.Queries {
			if r := a.timings[q.Name]; r != nil {
				_, _, r.err = a.ask(ctx, r.uri(-1)) // warms the server's index and block caches
			}
		}
		for range t.Rounds {
			a.round(ctx)
		}
		return ctx.Err()
	}
}

// queryDuringIngest goes through the suite for as long as the live data takes to send.
func (t *trial) queryDuringIngest(ctx context.Context) error {
	var (
		latencies []time.Duration
		sendErr   error
	)
	sending, sent := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer sent()
		sendErr = t.live.Send(ctx, t.server.WriteAddrs(), t.Live, func(ack load.Ack) {
			latencies = append(latencies, ack.Latency)
		})
	}()
	a := t.newAsker(duringIngest)
	for sending.Err() == nil && a.round(sending) {
	}
	<-done
	for _, r := range a.timings {
		if r.err == nil && len(r.latencies) == 0 {
			r.err = fmt.Errorf("its turn did not come in %v of ingest: allow more with --live", t.Live)
		}
	}
	t.recordLatencies("write beside queries", latencies)
	return sendErr
}

// round gives each query a burst, stopping early if ctx ends. It reports whether any query was answered.
func (a *asker) round(ctx context.Context) (answered bool) {
	for _, q := range a.workload.Queries {
		r := a.timings[q.Name]
		begin := time.Now()
		for more := r != nil; more && r.err == nil; more = time.Since(begin) < burst {
			latency, answer, err := a.ask(ctx, r.uri(len(r.latencies)))
			if ctx.Err() != nil {
				return answered
			}
			if r.err = err; err == nil {
				r.latencies, r.answers, answered = append(r.latencies, latency), append(r.answers, answer), true
			}
		}
	}
	return answered
}

// ask times one request, up to the last byte of its answer.
func (a *asker) ask(ctx context.Context, uri string) (latency time.Duration, got answer, err error) {
	var invalid error
	begin := time.Now()
	err = a.server.Visit(ctx, uri, func(body []byte) {
		latency = time.Since(begin)
		got, invalid = parseAnswer(&a.parser, body)
	})
	if err == nil {
		err = invalid
	}
	if err != nil {
		err = fmt.Errorf("%w, for %s", err, uri)
	}
	return latency, got, err
}
