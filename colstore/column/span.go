package column

import "math"

// Span is the times from From to To, both included. It is empty if From > To.
type Span struct{ From, To int64 }

// AllTime returns the span that holds every time.
func AllTime() Span { return Span{math.MinInt64, math.MaxInt64} }

// IsEmpty reports whether s holds no time.
func (s Span) IsEmpty() bool { return s.From > s.To }

// Contains reports whether t lies in s.
func (s Span) Contains(t int64) bool { return s.From <= t && t <= s.To }

// Covers reports whether all of o lies in s.
func (s Span) Covers(o Span) bool { return s.From <= o.From && o.To <= s.To }

// Overlaps reports whether some time lies in both spans.
func (s Span) Overlaps(o Span) bool { return !s.Intersect(o).IsEmpty() }

// Intersect returns the times that lie in both spans.
func (s Span) Intersect(o Span) Span { return Span{max(s.From, o.From), min(s.To, o.To)} }

// Hull returns the smallest span that covers both.
func (s Span) Hull(o Span) Span {
	switch {
	case s.IsEmpty():
		return o
	case o.IsEmpty():
		return s
	}
	return Span{min(s.From, o.From), max(s.To, o.To)}
}

// NoTime returns an empty span.
func NoTime() Span { return Span{math.MaxInt64, math.MinInt64} }
