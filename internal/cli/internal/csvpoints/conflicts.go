package csvpoints

import (
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// pageSamples is the size of each of a ledger's pages.
const pageSamples = 1 << 19

var ledgerSeed = maphash.MakeSeed()

// A ledger remembers the first samples of a file and the latest. A file sorted by
// a hidden tag returns to its first times, and one sorted by time repeats its latest.
type ledger struct {
	first, previous, latest map[uint64]entry // by a hash of series and time
}

type entry struct {
	value uint64
	line  int
}

// enter returns the line that gave another value to p's series and time, or 0.
func (l *ledger) enter(p *Point) (line int) {
	id := maphash.Comparable(ledgerSeed, [2]uint64{p.Series.Hash(), uint64(p.Time)})
	value := canonical(p.Value)
	for _, page := range [...]map[uint64]entry{l.first, l.previous, l.latest} {
		if old, found := page[id]; found {
			if old.value == value {
				return 0
			}
			return old.line
		}
	}
	switch {
	case l.latest == nil:
		l.latest = map[uint64]entry{}
	case len(l.latest) < pageSamples:
	case l.first == nil:
		l.first, l.latest = l.latest, map[uint64]entry{}
	default:
		l.previous, l.latest = l.latest, map[uint64]entry{}
	}
	l.latest[id] = entry{value, p.Line}
	return 0
}

// canonical is the same for 1 and 1.0.
func canonical(n column.Number) uint64 {
	if f := math.Float64frombits(n.Bits); n.Kind == column.Float && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return uint64(int64(f))
	}
	return n.Bits
}

func (r *Reader) laterRowWins() bool { return slices.Contains(r.TagColumns, "") }

// mayHideTag reports whether a column of numbers, such as a core's or a sensor's,
// may have been taken for a metric.
func (r *Reader) mayHideTag() bool { return len(r.values) > 1 && !r.laterRowWins() }

// checkConflict makes p a fault if it would overwrite an earlier sample.
func (r *Reader) checkConflict(p *Point) {
	if r.laterRowWins() {
		return
	}
	switch other := r.seen.enter(p); {
	case other == 0:
	case r.mayHideTag():
		p.Final = true
		p.Err = fmt.Errorf(`line %d has the same time and tags; name the column that tells them apart with --tag-column, `+
			`check that the times have not lost their seconds, or let the later row win with --tag-column=""`, other)
	default:
		p.Err = fmt.Errorf(`line %d has the same time and tags but another value, which is kept; `+
			`check that the times have not lost their seconds, or let the later row win with --tag-column=""`, other)
	}
}
