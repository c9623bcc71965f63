package colstore

import (
	"bytes"
	"slices"
)

// KeyRange is the row keys from Start up to, but without, End. An empty bound
// leaves that side open.
type KeyRange struct{ Start, End []byte }

// Prefix returns the range of the keys that start with p.
func Prefix(p []byte) KeyRange {
	end := slices.Clone(p)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return KeyRange{p, end}
}

// Row returns the range that holds only key.
func Row(key []byte) KeyRange { return KeyRange{key, successor(key)} }

// successor returns the first key after key.
func successor(key []byte) []byte { return append(slices.Clip(key), 0) }

// isSingle reports whether start is the only key in [start, end).
func isSingle(start, end []byte) bool {
	return len(end) == len(start)+1 && end[len(start)] == 0 && bytes.HasPrefix(end, start)
}

// Contains reports whether key lies in r.
func (r KeyRange) Contains(key []byte) bool {
	return bytes.Compare(r.Start, key) <= 0 && r.EndsAfter(key)
}

// EndsAfter reports whether key comes before the end of r.
func (r KeyRange) EndsAfter(key []byte) bool { return len(r.End) == 0 || bytes.Compare(key, r.End) < 0 }

// IsEmpty reports whether r holds no key.
func (r KeyRange) IsEmpty() bool { return !r.EndsAfter(r.Start) }

func (r KeyRange) equals(o KeyRange) bool {
	return bytes.Equal(r.Start, o.Start) && bytes.Equal(r.End, o.End)
}

func (r KeyRange) overlaps(o KeyRange) bool { return !r.Intersect(o).IsEmpty() }

func (r KeyRange) covers(o KeyRange) bool {
	return bytes.Compare(r.Start, o.Start) <= 0 && (len(r.End) == 0 || len(o.End) > 0 && bytes.Compare(o.End, r.End) <= 0)
}

// Intersect returns the keys that lie in both ranges.
func (r KeyRange) Intersect(o KeyRange) KeyRange {
	if bytes.Compare(o.Start, r.Start) > 0 {
		r.Start = o.Start
	}
	if len(o.End) > 0 && r.EndsAfter(o.End) {
		r.End = o.End
	}
	return r
}

// without returns what is left of r on each side of an overlapping range.
func (r KeyRange) without(o KeyRange) (rest []KeyRange) {
	if bytes.Compare(r.Start, o.Start) < 0 {
		rest = append(rest, KeyRange{r.Start, o.Start})
	}
	if len(o.End) > 0 && r.EndsAfter(o.End) {
		rest = append(rest, KeyRange{o.End, r.End})
	}
	return rest
}

// union sorts ranges in place and joins those that overlap, so that both starts and ends
// ascend. It leaves at least one of any, even if all are empty.
func union(ranges []KeyRange) []KeyRange {
	slices.SortFunc(ranges, func(a, b KeyRange) int { return bytes.Compare(a.Start, b.Start) })
	joined := ranges[:0]
	for _, r := range ranges {
		if r.IsEmpty() {
			r.End = r.Start
		}
		if last := len(joined) - 1; last < 0 || !joined[last].EndsAfter(r.Start) {
			joined = append(joined, r)
		} else if !joined[last].covers(r) {
			joined[last].End = r.End
		}
	}
	return joined
}
