package index

import (
	"math/bits"
	"slices"
)

// extend lengthens s to at least n elements, with zeros. Nothing may have been
// written past the length of s.
func extend[T any](s []T, n int) []T {
	if n > cap(s) {
		// Powers of two end exactly at the size of a volume.
		s = append(make([]T, 0, 1<<bits.Len(uint(n-1))), s...)
	}
	return s[:max(n, len(s))]
}

// dropFront removes the first n elements of a queue, and gives back the memory
// that a burst left behind.
func dropFront[T any](queue []T, n int) []T {
	if cap(queue) > 1<<14 {
		return append([]T(nil), queue[n:]...)
	}
	return queue[:copy(queue, queue[n:])]
}

// Union merges lists that each ascend without repeats. It may return one of them.
func Union(lists [][]string) []string {
	switch len(lists) {
	case 0:
		return nil
	case 1:
		return lists[0]
	}
	a, b := Union(lists[:len(lists)/2]), Union(lists[len(lists)/2:])
	if slices.Equal(a, b) { // the usual case, since the salt spreads a value over all buckets
		return a
	}
	merged := make([]string, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] == b[0]:
			merged, a, b = append(merged, a[0]), a[1:], b[1:]
		case a[0] < b[0]:
			merged, a = append(merged, a[0]), a[1:]
		default:
			merged, b = append(merged, b[0]), b[1:]
		}
	}
	return append(append(merged, a...), b...)
}
