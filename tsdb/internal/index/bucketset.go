package index

import (
	"iter"
	"math/bits"
)

// BucketSet is a set of salt buckets. The zero value is empty.
type BucketSet [4]uint64

// FirstBuckets returns the set of the buckets below n.
func FirstBuckets(n int) (s BucketSet) {
	for i := range s {
		s[i] = 1<<min(64, max(0, n-64*i)) - 1
	}
	return s
}

// OneBucket returns the set of one bucket.
func OneBucket(bucket int) (s BucketSet) {
	s.Add(bucket)
	return s
}

// Add includes a bucket.
func (s *BucketSet) Add(bucket int) { s[bucket/64] |= 1 << (bucket % 64) }

// Has reports whether a bucket is included.
func (s BucketSet) Has(bucket int) bool { return s[bucket/64]>>(bucket%64)&1 != 0 }

// IsEmpty reports whether no bucket is included.
func (s BucketSet) IsEmpty() bool { return s == BucketSet{} }

// Without returns the buckets of s that are not in other.
func (s BucketSet) Without(other BucketSet) BucketSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

// First returns the lowest bucket, or -1 if there is none.
func (s BucketSet) First() int {
	for bucket := range s.All() {
		return bucket
	}
	return -1
}

// All yields the buckets in order.
func (s BucketSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
