package memstore

import (
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackmerge"
)

// deletion ends a track's stream. It hides a span of that one and of all before
// it, and later cells start a new one.
type deletion struct {
	before stream
	span   column.Span
}

// Snapshot is a trackmerge.Track that is read without any lock.
type Snapshot struct {
	deletions []deletion
	stream    stream
	arena     arena
	yielding  *column.Number
}

// Deleted implements trackmerge.Track.
func (s *Snapshot) Deleted() (spans []column.Span) {
	for i := range s.deletions {
		spans = trackmerge.AddSpan(spans, s.deletions[i].span)
	}
	return spans
}

// AppendRun implements trackmerge.Track.
func (s *Snapshot) AppendRun(dst *column.Run, within column.Span) error {
	own := dst.Len()
	remove := func(span column.Span) {
		added := dst.Slice(own, dst.Len())
		first, end := added.Search(span)
		dst.Remove(own+first, own+end)
	}
	for i := range s.deletions {
		s.appendStream(dst, own, &s.deletions[i].before, within)
		remove(s.deletions[i].span)
	}
	s.appendStream(dst, own, &s.stream, within)
	// Pages are decoded whole.
	if dst.Len() > own && dst.Times[dst.Len()-1] > within.To {
		remove(column.Span{From: within.To + 1, To: column.AllTime().To})
	}
	if dst.Len() > own && dst.Times[own] < within.From {
		remove(column.Span{From: column.AllTime().From, To: within.From - 1})
	}
	return nil
}

// appendStream adds a stream's cells to those of dst from index own on, and
// keeps those in order.
func (s *Snapshot) appendStream(dst *column.Run, own int, from *stream, within column.Span) {
	earlier := dst.Len()
	if from.appendRun(dst, &s.arena, within); !from.unordered && earlier == own {
		return
	}
	for i := max(earlier, own+1); i < dst.Len(); i++ {
		if dst.Times[i] <= dst.Times[i-1] {
			trackmerge.Settle(dst, own, s.yielding)
			return
		}
	}
}
