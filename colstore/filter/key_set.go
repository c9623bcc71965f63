package filter

import (
	"bytes"
	"slices"
	"sort"

	"github.com/halitedb/halite/colstore"
)

// keySet is a set of row keys or qualifiers: ranges that ascend, and neither
// overlap nor are empty.
type keySet []colstore.KeyRange

var allKeys = keySet{{}}

// union returns the keys that are in any of the ranges.
func union(ranges ...colstore.KeyRange) (set keySet) {
	byStart := func(a, b colstore.KeyRange) int { return bytes.Compare(a.Start, b.Start) }
	for _, r := range slices.SortedFunc(slices.Values(ranges), byStart) {
		switch last := len(set) - 1; {
		case r.IsEmpty():
		case last < 0 || !set[last].EndsAfter(r.Start):
			set = append(set, r)
		case len(set[last].End) > 0 && r.EndsAfter(set[last].End):
			set[last].End = r.End
		}
	}
	return set
}

// from returns the ranges that end after key.
func (s keySet) from(key []byte) keySet {
	return s[sort.Search(len(s), func(i int) bool { return s[i].EndsAfter(key) }):]
}

func (s keySet) contains(key []byte) bool {
	s = s.from(key)
	return len(s) > 0 && bytes.Compare(s[0].Start, key) <= 0
}

// clip returns the parts of the ranges that lie in s, in the order of the ranges.
func (s keySet) clip(ranges ...colstore.KeyRange) (parts []colstore.KeyRange) {
	for _, r := range ranges {
		for _, part := range s.from(r.Start) {
			if part = part.Intersect(r); part.IsEmpty() {
				break
			}
			parts = append(parts, part)
		}
	}
	return parts
}

// isBehind reports whether a scan that stands at key has left all of s behind.
func (s keySet) isBehind(key []byte, reversed bool) bool {
	if reversed {
		return len(s) == 0 || bytes.Compare(key, s[0].Start) < 0
	}
	return len(s.from(key)) == 0
}
