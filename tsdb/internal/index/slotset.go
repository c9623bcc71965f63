package index

import (
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// slotSet is a set of a volume's slots, uncompressed for the time of a search.
type slotSet [volumeSize / 64]uint64

func (s *slotSet) add(slot uint16)      { s[slot/64] |= 1 << (slot % 64) }
func (s *slotSet) has(slot uint16) bool { return s[slot/64]&(1<<(slot%64)) != 0 }

// setUnion makes s the union of parts, less the slots from end on.
func (s *slotSet) setUnion(parts []*roaring.Bitmap, end int) {
	clear(s[:])
	for i, part := range parts {
		if i == 0 {
			part.WriteDenseTo(s[:])
			continue
		}
		var other slotSet
		part.WriteDenseTo(other[:])
		for w := range s.words(end) {
			s[w] |= other[w]
		}
	}
	clear(s[len(s.words(end)):])
	if end%64 != 0 {
		s[end/64] &= 1<<(end%64) - 1
	}
}

// words returns the part of s that holds the slots below end.
func (s *slotSet) words(end int) []uint64 { return s[:(end+63)/64] }

// sparseSet is a slotSet without the words that are zero.
type sparseSet struct {
	positions []uint16
	words     []uint64
}

// add takes a slot that is above all in the set, or else is in it already.
func (s *sparseSet) add(slot uint16) {
	last := len(s.words) - 1
	if last < 0 || s.positions[last] < slot/64 {
		s.positions, s.words = append(s.positions, slot/64), append(s.words, 1<<(slot%64))
	} else if s.positions[last] == slot/64 {
		s.words[last] |= 1 << (slot % 64)
	}
}

func (s *sparseSet) intersects(other *slotSet) bool {
	for i, position := range s.positions {
		if s.words[i]&other[position] != 0 {
			return true
		}
	}
	return false
}

// appendSetBits adds base plus the position of each bit that is set.
func appendSetBits[T uint16 | uint32](dst []T, words []uint64, base T) []T {
	for i, word := range words {
		for ; word != 0; word &= word - 1 {
			dst = append(dst, base+T(i*64+bits.TrailingZeros64(word)))
		}
	}
	return dst
}

// sortSlots sorts distinct slots that are below end.
func sortSlots(slots []uint16, end int) {
	if len(slots) < 32 {
		slices.Sort(slots)
		return
	}
	var set slotSet
	for _, slot := range slots {
		set.add(slot)
	}
	appendSetBits(slots[:0], set.words(end), 0)
}
