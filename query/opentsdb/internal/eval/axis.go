package eval

import (
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// axis is a set of times, ascending.
type axis []int64

// search returns the index range of the times within s.
func (a axis) search(s column.Span) (first, end int) {
	return (&column.Run{Times: a}).Search(s)
}

// holds reports whether each of the ascending times is on the axis or, unless
// ms is set, is followed by one in the same second.
func (a axis) holds(times []int64, ms bool) bool {
	if len(times) == 0 {
		return true
	}
	i, _ := slices.BinarySearch(a, times[0])
	if slices.Equal(a[i:min(len(a), i+len(times))], times) {
		return true
	}
	for _, t := range times {
		for i < len(a) && a[i] < t {
			i++
		}
		if i == len(a) || !hides(a[i], t, ms) {
			return false
		}
	}
	return true
}

// union adds the ascending times, and returns scratch for reuse. Unless ms is
// set, the axis keeps only the last time of each second.
func (a *axis) union(times []int64, ms bool, scratch []int64) []int64 {
	if a.holds(times, ms) {
		return scratch
	}
	first, end := a.search(column.Span{From: times[0] - int64(second), To: times[len(times)-1] + int64(second)})
	old, merged := (*a)[first:end], scratch[:0]
	for len(old) > 0 || len(times) > 0 {
		var t int64
		if len(times) == 0 || len(old) > 0 && old[0] <= times[0] {
			t, old = old[0], old[1:]
		} else {
			t, times = times[0], times[1:]
		}
		if n := len(merged); n > 0 && hides(t, merged[n-1], ms) {
			merged[n-1] = t
		} else {
			merged = append(merged, t)
		}
	}
	*a = slices.Replace(*a, first, end, merged...)
	return merged
}

// hides reports whether an answer shows t in place of the earlier time.
func hides(t, earlier int64, ms bool) bool {
	return t == earlier || !ms && t-earlier < int64(second) && Seconds(t) == Seconds(earlier)
}

// Seconds returns the second that holds the millisecond t.
func Seconds(t int64) int64 { return floorDiv(t, int64(second)) }
