package eval

import (
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// fold aggregates the series of one group. The group has output at the union of
// its series' times, and a series counts at each of those from its first point
// to its last, so its share depends on series that have yet to be read.
//
// A fold bets that they bring no surprise, as when all are sampled together or
// downsampled. It keeps a tally for each time seen so far, and can add times
// before or after all that it has covered. A new time among the old ones loses
// the bet: the fold turns irregular and only collects times, and a second
// reading of the group tallies it on the complete axis.
type fold struct {
	*evaluation
	axis    axis
	tallies tallies     // one for each time of the axis; nil if irregular or finished
	covered column.Span // from the first to the last point of the series so far
	settled bool        // the axis is complete, and shared
	size    int         // series in the group
	taken   int         // of those, so far
	held    int64       // bytes charged to the budget

	finished bool
	points   column.Run
}

// newFold returns an empty fold, on the complete axis if that is known.
func (e *evaluation) newFold(size int, complete axis) *fold {
	f := &fold{
		evaluation: e, axis: complete, settled: complete != nil, size: size,
		tallies: e.query.Aggregator.newTallies(), covered: column.NoTime(),
	}
	f.tallies.pad(0, len(complete))
	return f
}

func (f *fold) irregular() bool { return f.tallies == nil && !f.finished }

func (f *fold) Add(_ int, c curve) error {
	own, span := c.points.Slice(c.points.Search(f.window.output)), extent(&c.points)
	if !f.settled && !f.admit(own.Times, span) {
		c.scratch.union = f.axis.union(own.Times, f.query.Milliseconds, c.scratch.union)
		return f.took(1)
	}
	if first, end := f.axis.search(span); first < end {
		values := &own
		// An unsettled axis holds all of own, so equal lengths mean equal times.
		if times := f.axis[first:end]; len(times) != own.Len() || f.settled && !slices.Equal(times, own.Times) {
			values = &c.scratch.resampled
			f.gap.resample(values, &c.points, times)
		}
		f.tallies.add(first, values, c.rank)
	}
	return f.took(1)
}

func (f *fold) Merge(other *fold) error {
	defer other.release()
	if f.settled {
		f.tallies.merge(0, other.tallies)
		return f.took(other.taken)
	}
	if !other.irregular() && f.admit(other.axis, other.covered) {
		if first, end := f.axis.search(other.covered); end-first == len(other.axis) {
			f.tallies.merge(first, other.tallies)
			return f.took(other.taken)
		}
	}
	f.tallies = nil
	f.axis.union(other.axis, f.query.Milliseconds, nil)
	return f.took(other.taken)
}

// admit puts the times of series that extend over span on the axis. If one of
// them lacks the share of an earlier series, the fold turns irregular instead.
func (f *fold) admit(times axis, span column.Span) bool {
	first, end := 0, 0
	if !f.covered.IsEmpty() {
		first, end = times.search(f.covered)
	}
	if f.irregular() || !f.axis.holds(times[first:end]) {
		f.tallies = nil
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
	f.taken += n
	if f.taken == f.size && !f.irregular() {
		return f.finish()
	}
	size := 8 * int64(len(f.axis))
	if f.tallies != nil {
		size += f.tallies.bytes()
	} else if err := f.budget.allowPoints(int64(len(f.axis))); err != nil {
		return err
	}
	if size == f.held {
		return nil
	}
	more := size - f.held
	f.held = size
	return f.budget.hold(more)
}

func (f *fold) release() {
	_ = f.budget.hold(-f.held) // giving back cannot fail
	f.held, f.tallies = 0, nil
}

// finish turns the tallies into points.
func (f *fold) finish() error {
	defer f.release()
	f.finished = true
	f.points.Extend(len(f.axis))
	f.points.Reset()
	for i, t := range f.axis {
		if i+1 == len(f.axis) || !hides(f.axis[i+1], t, f.query.Milliseconds) {
			f.points.Append(t, f.tallies.result(i))
		}
	}
	f.axis = nil
	return f.budget.spendPoints(f.points.Len())
}
