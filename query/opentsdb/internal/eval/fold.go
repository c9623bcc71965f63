package eval

import (
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// fold aggregates the series of one group. The group has output at the union of
// its series' times, and a series counts at each of those from its first point
// to its last, so its share depends on series that have yet to be read.
//
// A fold bets that they bring no surprise, as when all are sampled together or
// downsampled. It keeps a tally for each time it expects, and can add times
// before or after all that it has covered. A new time among the old ones loses
// the bet: the fold turns irregular and only collects times, and a second
// reading of the group tallies it at all of them.
type fold struct {
	*evaluation
	shown   axis // the times of output so far
	settled bool // shown is complete, and shared with other folds

	axis    axis        // the times that are tallied, shown among them
	tallies tallies     // nil if irregular or finished
	covered column.Span // from the first to the last point of the series so far

	size, taken int   // series in the group, and those taken in so far
	held        int64 // bytes charged to the budget

	finished bool
	points   column.Run
}

// newFold returns an empty fold. complete is all its times, if they are known.
func (e *evaluation) newFold(size int, complete axis) *fold {
	f := &fold{
		evaluation: e, shown: complete, settled: complete != nil, size: size,
		axis: complete, tallies: e.query.Aggregator.newTallies(), covered: column.NoTime(),
	}
	f.tallies.pad(0, len(complete))
	return f
}

func (f *fold) irregular() bool { return f.tallies == nil && !f.finished }

func (f *fold) Add(_ int, c curve) error {
	own, span := &c.scratch.own, extent(&c.points)
	*own = c.points.Slice(c.points.Search(f.window.output))
	if !f.settled {
		c.scratch.times = f.shown.union(own.Times, f.query.Milliseconds, c.scratch.times)
		if f.irregular() || !f.admit(f.expected(own.Times, span, c.scratch), span) {
			return f.took(1)
		}
	}
	if first, end := f.axis.search(span); first < end {
		values := own
		// An unsettled axis holds all of own, so equal lengths mean equal times.
		if times := f.axis[first:end]; len(times) != own.Len() || f.settled && !slices.Equal(times, own.Times) {
			values = &c.scratch.resampled
			f.gap.resample(values, &c.points, times)
		}
		f.tallies.add(first, values, c.rank)
	}
	return f.took(1)
}

// expected returns the times at which to tally a series that extends over span:
// its own and, if it misses only some buckets, those too, since others will have them.
func (f *fold) expected(own []int64, span column.Span, s *scratch) []int64 {
	const maxBucketsPerPoint = 4
	g, span := f.window.grid, span.Intersect(f.window.output)
	if g == nil || f.size == 1 || span.IsEmpty() {
		return own
	}
	first, last := g.bucket(span.From), g.bucket(span.To)
	if buckets := int(last - first + 1); buckets == len(own) || buckets > maxBucketsPerPoint*len(own) {
		return own
	}
	s.times = s.times[:0]
	for bucket := first; bucket <= last; bucket++ {
		s.times = append(s.times, g.start(bucket))
	}
	return slices.Compact(s.times) // a zone may have skipped a whole day
}

func (f *fold) Merge(other *fold) error {
	defer other.release()
	if f.settled {
		f.tallies.merge(0, other.tallies)
		return f.took(other.taken)
	}
	f.shown.union(other.shown, f.query.Milliseconds, nil)
	if !f.irregular() && !other.irregular() && f.admit(other.axis, other.covered) {
		if first, end := f.axis.search(other.covered); end-first == len(other.axis) {
			f.tallies.merge(first, other.tallies)
			return f.took(other.taken)
		}
	}
	f.axis, f.tallies = nil, nil
	return f.took(other.taken)
}

// admit puts the times of series that extend over span on the axis. If one of
// them lacks the share of an earlier series, the fold turns irregular instead.
func (f *fold) admit(times axis, span column.Span) bool {
	first, end := 0, 0
	if !f.covered.IsEmpty() {
		first, end = times.search(f.covered)
	}
	if !f.axis.holds(times[first:end], true) {
		f.axis, f.tallies = nil, nil
		return false
	}
	if end-first < len(times) {
		f.axis = append(slices.Insert(f.axis, 0, times[:first]...), times[end:]...)
		f.tallies.pad(first, len(times)-end)
	}
	f.covered = f.covered.Hull(span)
	return true
}

// took accounts for n more series. A fold that has its whole group finishes at
// once, so that many small groups hold only their results.
func (f *fold) took(n int) error {
	if err := f.budget.allowPoints(int64(len(f.shown))); err != nil {
		return err
	}
	if f.taken += n; f.taken == f.size && !f.irregular() {
		return f.finish()
	}
	bytes := 8 * int64(len(f.shown)+len(f.axis))
	if f.tallies != nil {
		bytes += f.tallies.bytes()
	}
	if bytes == f.held {
		return nil
	}
	more := bytes - f.held
	f.held = bytes
	return f.budget.hold(more)
}

func (f *fold) release() {
	_ = f.budget.hold(-f.held) // giving back cannot fail
	f.held, f.axis, f.tallies = 0, nil, nil
}

// finish turns the tallies into points.
func (f *fold) finish() error {
	defer f.release()
	f.finished = true
	points := column.Run{Times: f.shown, Values: make([]float64, len(f.shown))}
	at := 0
	for i, t := range f.shown {
		for f.axis[at] < t {
			at++
		}
		n := f.tallies.result(at)
		points.Values[i] = math.Float64frombits(n.Bits)
		if n.Kind != column.Float {
			if points.Kinds == nil {
				points.Kinds = make([]column.Kind, len(f.shown))
			}
			points.Kinds[i] = n.Kind
		}
	}
	f.points = points
	return f.budget.spendPoints(points.Len())
}
