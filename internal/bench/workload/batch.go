package workload

import (
	"iter"
	"math"
)

// batchSamples is Prometheus's default for max_samples_per_send.
const batchSamples = 2000

// A Batch is the body of one request, or a run of telnet lines. Body is valid until the next batch is made.
type Batch struct {
	Body    []byte
	Samples int
}

// Batches yields the samples of one shard, in order, and adds them to the tally.
func (d Dataset) Batches(number int, p Protocol, tally *Tally) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		var (
			encoding = p.encoding()
			pending  []byte
			samples  int
			wanted   = true
		)
		send := func() {
			wanted = wanted && yield(Batch{encoding.seal(pending), samples})
			pending, samples = pending[:0], 0
		}
		d.play(shard(number), func(s *series, t int64, v float64) {
			if s.total == nil {
				s.head, s.tail = encoding.labels(s.labels)
				s.total = tally.metric(s.labels.Get("__name__"))
				tally.Series++
			}
			s.total.add(Total{1, v, math.Abs(v)})
			tally.cover(1, t, t)
			pending = encoding.appendSample(pending, s, t, v)
			if samples++; samples == batchSamples {
				send()
			}
		}, func() bool { return wanted })
		if samples > 0 {
			send()
		}
	}
}

// A Tally says what was sent, and so what a server must hold. The zero value is empty.
type Tally struct {
	Series, Samples int
	First, Last     int64 // ms
	Metrics         map[string]*Total
}

// A Total sums up the samples of one metric.
type Total struct {
	Samples   int
	Sum       float64
	Magnitude float64 // the sum of the absolute values, which bounds the rounding error of Sum
}

// Add adds the samples of other to t. It takes their series to be different ones.
func (t *Tally) Add(other *Tally) {
	if other.Samples == 0 {
		return
	}
	t.Series += other.Series
	t.cover(other.Samples, other.First, other.Last)
	for name, total := range other.Metrics {
		t.metric(name).add(*total)
	}
}

func (t *Tally) cover(samples int, first, last int64) {
	if t.Samples == 0 {
		t.First, t.Last = first, last
	}
	t.Samples, t.First, t.Last = t.Samples+samples, min(t.First, first), max(t.Last, last)
}

func (t *Tally) metric(name string) *Total {
	if t.Metrics == nil {
		t.Metrics = map[string]*Total{}
	}
	if t.Metrics[name] == nil {
		t.Metrics[name] = &Total{}
	}
	return t.Metrics[name]
}

func (t *Total) add(other Total) {
	t.Samples += other.Samples
	t.Sum += other.Sum
	t.Magnitude += other.Magnitude
}
