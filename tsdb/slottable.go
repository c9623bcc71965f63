package tsdb

import "iter"

// slot pairs 32 bits of a hash with the position of its entry. Zero is no slot.
type slot uint64

func newSlot(hash, position uint32) slot { return slot(hash)<<32 | slot(position+1) }

func (s slot) hash() uint32     { return uint32(s >> 32) }
func (s slot) position() uint32 { return uint32(s) - 1 }

const minTableSlots = 8

// slotTable is a hash table with linear probing, at most 5/8 full.
type slotTable struct {
	slots []slot // the length is a power of two
	used  int
}

func (t *slotTable) mask() uint32 { return uint32(len(t.slots) - 1) }

// home returns the slot at which the search for hash begins.
func (t *slotTable) home(hash uint32) slot { return t.slots[hash&t.mask()] }

// candidates yields the positions that are filed under hash.
func (t *slotTable) candidates(hash uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for at := hash & t.mask(); t.slots[at] != 0; at = (at + 1) & t.mask() {
			if s := t.slots[at]; s.hash() == hash && !yield(s.position()) {
				return
			}
		}
	}
}

func (t *slotTable) add(s slot) {
	if t.used++; 8*t.used > 5*len(t.slots) {
		t.resize(2 * len(t.slots))
	}
	t.place(s)
}

func (t *slotTable) place(s slot) {
	at := s.hash() & t.mask()
	for t.slots[at] != 0 {
		at = (at + 1) & t.mask()
	}
	t.slots[at] = s
}

// remove takes out a slot that is in the table.
func (t *slotTable) remove(s slot) {
	mask := t.mask()
	gap := s.hash() & mask
	for t.slots[gap] != s {
		gap = (gap + 1) & mask
	}
	// Pull back each later slot whose search would now stop at the gap.
	for at := (gap + 1) & mask; t.slots[at] != 0; at = (at + 1) & mask {
		if (at-t.slots[at].hash())&mask >= (at-gap)&mask {
			t.slots[gap], gap = t.slots[at], at
		}
	}
	t.slots[gap] = 0
	if t.used--; len(t.slots) > minTableSlots && 8*t.used < len(t.slots) {
		t.resize(len(t.slots) / 2)
	}
}

func (t *slotTable) resize(size int) {
	old := t.slots
	t.slots = make([]slot, size)
	for _, s := range old {
		if s != 0 {
			t.place(s)
		}
	}
}
