package colstore

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"sync"
)

const stripes = 1024

var stripeSeed = maphash.MakeSeed()

// rowLocks keep other writers off a row between a read and the write that
// depends on it. Writes that depend on no read share their locks.
type rowLocks [stripes]sync.RWMutex

func stripeOf(row []byte) uint64 { return maphash.Bytes(stripeSeed, row) % stripes }

func (l *rowLocks) of(row []byte) *sync.RWMutex { return &l[stripeOf(row)] }

// share locks in ascending order, which rules out deadlock.
func (l *rowLocks) share(set *stripeSet) {
	for i := range set.all() {
		l[i].RLock()
	}
}

func (l *rowLocks) unshare(set *stripeSet) {
	for i := range set.all() {
		l[i].RUnlock()
	}
}

type stripeSet [stripes / 64]uint64

func (s *stripeSet) add(row []byte) {
	i := stripeOf(row)
	s[i/64] |= 1 << (i % 64)
}

func (s *stripeSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
