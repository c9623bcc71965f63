// Package trackmerge joins the layers of a track into what a reader sees.
//
// Of two cells with one time the later write wins, unless it is the yielding
// value. That rule is associative, so layers can be merged in any grouping. A
// layer's deleted spans bear only on older layers.
package trackmerge

import (
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// Track is one layer's part of a track.
type Track interface {
	// Deleted returns sorted, disjoint spans.
	Deleted() []column.Span
	// AppendRun adds the cells within a span to dst, in time order.
	AppendRun(dst *column.Run, within column.Span) error
}

// Cursor walks one layer's tracks in key order, and is the Track it stands at.
type Cursor interface {
	Track
	Seek(key []byte) bool
	Next() bool
	Key() []byte
	Err() error
}

// Overlay lays the part of track within a span over the older cells in dst.
func Overlay(dst *column.Run, track Track, within column.Span, yielding *column.Number) error {
	for _, deleted := range track.Deleted() {
		dst.Remove(dst.Search(deleted.Intersect(within)))
	}
	older := dst.Len()
	if err := track.AppendRun(dst, within); err != nil {
		return err
	}
	if older > 0 && dst.Len() > older && dst.Times[older] <= dst.Times[older-1] {
		firstOverlapped, _ := slices.BinarySearch(dst.Times[:older], dst.Times[older])
		Settle(dst, firstOverlapped, yielding)
	}
	return nil
}

type timed struct {
	time  int64
	value column.Number
}

// Settle takes the cells of run from index first on, which are in write order,
// and leaves them in time order, one for each time.
func Settle(run *column.Run, first int, yielding *column.Number) {
	n := run.Len() - first
	buffer := make([]timed, 2*n)
	cells, spare := buffer[:n], buffer[n:]
	for i := range cells {
		cells[i] = timed{run.Times[first+i], run.At(first + i)}
	}
	// A natural merge sort: the input is mostly a few ascending stretches.
	for ascending(cells) < len(cells) {
		spare = spare[:0]
		for rest := cells; len(rest) > 0; {
			a := ascending(rest)
			b := a + ascending(rest[a:])
			spare, rest = merge(spare, rest[:a], rest[a:b], yielding), rest[b:]
		}
		cells, spare = spare, cells
	}
	run.Truncate(first)
	for _, c := range cells {
		run.Append(c.time, c.value)
	}
}

// ascending returns the length of the leading stretch of strictly rising times.
func ascending(cells []timed) int {
	for i := 1; i < len(cells); i++ {
		if cells[i].time <= cells[i-1].time {
			return i
		}
	}
	return len(cells)
}

func merge(dst, older, newer []timed, yielding *column.Number) []timed {
	for len(older) > 0 && len(newer) > 0 {
		switch a, b := older[0], newer[0]; {
		case a.time < b.time:
			dst, older = append(dst, a), older[1:]
		case b.time < a.time:
			dst, newer = append(dst, b), newer[1:]
		case yielding != nil && b.value == *yielding:
			newer = newer[1:]
		default:
			older = older[1:]
		}
	}
	return append(append(dst, older...), newer...)
}

// AddSpan returns sorted, disjoint spans with s added. It changes spans.
func AddSpan(spans []column.Span, s column.Span) []column.Span {
	if s.IsEmpty() {
		return spans
	}
	first, _ := slices.BinarySearchFunc(spans, s.From, func(o column.Span, from int64) int {
		if o.To < from {
			return -1
		}
		return 1
	})
	end := first
	for ; end < len(spans) && spans[end].Overlaps(s); end++ {
		s = s.Hull(spans[end])
	}
	return slices.Replace(spans, first, end, s)
}
