package tsdb

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// operation is a step of the sweep's workload. It draws from rng the same amount
// whether or not it fails.
type operation struct {
	name string
	run  func(*trial, context.Context, *rand.Rand) error
}

// sweepWorkload returns every kind of operation, in an order that the seed picks. Writes
// come between them, so that each finds data both in memory and in files.
func sweepWorkload(rng *rand.Rand) []operation {
	write, flush := operation{"commit", (*trial).write}, operation{"flush", (*trial).flush}
	others := []operation{
		flush, flush,
		{"compaction", (*trial).compact},
		{"split", (*trial).split},
		{"delete", (*trial).delete},
		{"delete", (*trial).delete},
		{"notes", (*trial).changeNotes},
		{"notes", (*trial).changeNotes},
		{"retention", (*trial).expire},
		{"recovery", (*trial).restart},
	}
	rng.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	all := []operation{{"creation", (*trial).restart}, write, flush}
	for _, other := range others {
		all = append(all, write, other)
	}
	return all
}

func randomSeries(rng *rand.Rand) labels.Labels {
	return named(fmt.Sprint("m", rng.IntN(3)), "i", strconv.Itoa(rng.IntN(6)))
}

// randomTime returns one of a few times within retention, so that writes collide.
func (r *trial) randomTime(rng *rand.Rand) int64 { return r.now.Load() - rng.Int64N(6)*8*hour }

func (r *trial) write(ctx context.Context, rng *rand.Rand) error {
	a, change := r.db.Appender(), facts{}
	defer a.Close()
	var refused error
	for range 8 {
		series, t, value := randomSeries(rng), r.randomTime(rng), rng.IntN(1e9)
		var err error
		ref := a.Lookup(nil, []Fingerprint{fingerprintOf(series)})[0]
		if ref == NoRef {
			if ref, err = a.Resolve(fingerprintOf(series), labelsOf(series)); err != nil {
				return err
			}
		}
		sample, text := fact{sampleFact, series.String(), t}, strconv.Itoa(value)
		switch rng.IntN(6) {
		case 0:
			h := &histogram.FloatHistogram{Count: 1, ZeroCount: 1, Sum: float64(value)}
			change[sample], err = h.String(), a.AppendHistogram(ref, t, Histogram{Float: h})
		case 1:
			e := exemplar.Exemplar{Labels: labels.FromStrings("id", text), Ts: t, Value: float64(value)}
			change[fact{exemplarFact + text, sample.series, t}], err = text, a.AppendExemplar(ref, e)
		case 2:
			// It is of no series, since metadata leaves with a metric's last series.
			family := fmt.Sprint("family", value%2)
			change[fact{kind: metadataFact + family}], err = text, a.SetMetadata([]byte(family), nil, []byte(text), nil)
		default:
			n := []column.Number{column.IntNumber(int64(value)), column.FloatNumber(float64(value) / 7)}[value%2]
			change[sample], err = fmt.Sprint(n), a.Append(ref, t, n)
		}
		refused = errors.Join(refused, err)
	}
	if refused != nil {
		return refused
	}
	return r.attempt(change, func() error { return a.Commit(ctx) })
}

func (r *trial) flush(ctx context.Context, _ *rand.Rand) error { return r.db.store.Flush(ctx) }

func (r *trial) compact(ctx context.Context, _ *rand.Rand) error { return r.db.store.Compact(ctx) }

func (r *trial) split(_ context.Context, rng *rand.Rand) (err error) {
	key := []byte{byte(rng.IntN(2)), 0, 0, 0, byte(2 + rng.IntN(2))}
	for _, table := range r.db.store.Tables() {
		err = errors.Join(err, table.Split(key))
	}
	return err
}

func (r *trial) delete(ctx context.Context, rng *rand.Rand) error {
	span, metric := column.Span{From: r.randomTime(rng), To: MaxTime}, fmt.Sprint("m", rng.IntN(3))
	if rng.IntN(2) == 0 {
		span = column.AllTime()
	}
	chosen := map[string]bool{}
	for i := range 6 {
		chosen[named(metric, "i", strconv.Itoa(i)).String()] = true
	}
	change := r.promised.removal(func(f fact) bool { return chosen[f.series] && span.Contains(f.time) })
	return r.attempt(change, func() error {
		return r.db.Delete(ctx, span, labels.MustNewMatcher(labels.MatchEqual, metricLabel, metric))
	})
}

func (r *trial) changeNotes(ctx context.Context, rng *rand.Rand) error {
	gone := rng.Int64N(3)
	var notes []Note
	change := facts{}
	for start := range int64(3) {
		text := strconv.Itoa(rng.Int())
		notes, change[fact{kind: noteFact, time: start}] = append(notes, &Annotation{Start: start, Text: Text{Description: text}}), text
	}
	return errors.Join(
		r.attempt(change, func() error { return r.db.PutNotes(ctx, notes...) }),
		r.attempt(facts{{kind: noteFact, time: gone}: absent}, func() error { return r.db.DeleteNotes(ctx, notes[gone]) }))
}

// expire moves the clock on, and cleans up.
func (r *trial) expire(ctx context.Context, _ *rand.Rand) error {
	r.mu.Lock()
	keepFrom := sweepRetention.KeepFrom(r.now.Add(day))
	r.promised.acknowledge(r.promised.removal(func(f fact) bool { return f.time < keepFrom }))
	r.mu.Unlock()
	return r.db.cleanUp(ctx, exactly)
}

// restart cuts the power, and recovers.
func (r *trial) restart(_ context.Context, rng *rand.Rand) (err error) {
	after := r.disk.Crash(rand.New(rand.NewPCG(rng.Uint64(), 0)))
	r.stop()
	r.disk = after
	after.SetFault(func(op, name string) error { return r.step(after, op, name) })
	r.db, err = openStack(r.wrap(after), r.now.Load)
	return err
}
