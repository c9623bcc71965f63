package index

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"sort"
)

// A series is found from its label set by the upper half of the set's hash. The
// hashes of the open volume are in memory and can be worked out again from its
// records. Those of closed volumes are stored, in rows by their leading bits.
const (
	hashRowBits    = 10
	hashSuffixBits = 32 - hashRowBits
	hashEntrySize  = 5 // three bytes for the suffix, two for the slot
)

func shortHash(hash uint64) uint32 { return uint32(hash >> 32) }

// volumeHashes is a hash table of one volume's series.
type volumeHashes struct {
	first  uint64
	hashes []uint32 // by slot
	table  []uint16 // slots, by linear probing; at most half full
}

func (h *volumeHashes) add(slot uint16, hash uint32) {
	h.hashes = extend(h.hashes, int(slot)+1)
	h.hashes[slot] = hash
	if 2*len(h.hashes) > len(h.table) {
		old, size := h.table, max(64, len(h.table))
		for size < 2*len(h.hashes) {
			size *= 2
		}
		h.table = make([]uint16, size)
		for _, s := range old {
			if s != 0 {
				h.place(s)
			}
		}
	}
	h.place(slot)
}

func (h *volumeHashes) place(slot uint16) {
	mask := uint32(len(h.table) - 1)
	at := h.hashes[slot] & mask
	for h.table[at] != 0 {
		at = (at + 1) & mask
	}
	h.table[at] = slot
}

// appendCandidates adds the IDs of the series with this hash.
func (h *volumeHashes) appendCandidates(ids []uint64, hash uint32) []uint64 {
	if len(h.table) == 0 {
		return ids
	}
	mask := uint32(len(h.table) - 1)
	for at := hash & mask; h.table[at] != 0; at = (at + 1) & mask {
		if slot := h.table[at]; h.hashes[slot] == hash {
			ids = append(ids, h.first+uint64(slot))
		}
	}
	return ids
}

// cells yields the volume's cell for each row, by the row's prefix.
func (h *volumeHashes) cells() iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		entries := make([]uint64, 0, len(h.hashes))
		for _, slot := range h.table {
			if slot != 0 {
				entries = append(entries, uint64(h.hashes[slot])<<16|uint64(slot))
			}
		}
		slices.Sort(entries)
		const prefixShift = hashSuffixBits + 16
		for len(entries) > 0 {
			prefix := entries[0] >> prefixShift
			var cell []byte
			for ; len(entries) > 0 && entries[0]>>prefixShift == prefix; entries = entries[1:] {
				entry := entries[0] % (1 << prefixShift)
				cell = binary.BigEndian.AppendUint32(append(cell, byte(entry>>32)), uint32(entry))
			}
			if !yield(uint16(prefix), cell) {
				return
			}
		}
	}
}

func (h *volumeHashes) write(salt uint8, t *table, batch *batch) {
	for prefix, cell := range h.cells() {
		t.put(batch, hashFamily, hashRowKey{uint16(salt), prefix}.row(), idBytes(h.first), cell)
	}
}

// hashRow is a stored row of hashes. Its bucket's lock guards it.
type hashRow struct {
	end   uint64 // the volumes below this ID have been read
	cells []hashCell
	size  int
}

type hashCell struct {
	volume  uint64
	entries []byte
}

func (c hashCell) appendCandidates(ids []uint64, hash uint32) []uint64 {
	count, suffix := len(c.entries)/hashEntrySize, hash%(1<<hashSuffixBits)
	suffixAt := func(i int) uint32 { return binary.BigEndian.Uint32(c.entries[i*hashEntrySize:]) >> 8 }
	for i := sort.Search(count, func(i int) bool { return suffixAt(i) >= suffix }); i < count && suffixAt(i) == suffix; i++ {
		ids = append(ids, c.volume+uint64(binary.BigEndian.Uint16(c.entries[i*hashEntrySize+3:])))
	}
	return ids
}

// appendStoredCandidates adds the IDs below end, which starts a volume, of the
// series with this hash.
func (b *bucket) appendStoredCandidates(ids []uint64, hash uint32, end uint64) ([]uint64, error) {
	key := hashRowKey{uint16(b.salt), uint16(hash >> hashSuffixBits)}
	row, ok := b.index.hashRows.Get(key)
	if !ok {
		row = &hashRow{}
	}
	if row.end < end {
		next := *row
		err := b.index.table.readRow(hashFamily, key.row(), idBytes(row.end), func(qualifier, value []byte) error {
			if len(qualifier) != 8 || len(value)%hashEntrySize != 0 {
				return fmt.Errorf("%w: %d bytes of hashes under %x", ErrMalformed, len(value), qualifier)
			}
			if volume := binary.BigEndian.Uint64(qualifier); volume < end {
				next.cells = append(next.cells, hashCell{volume, value})
				next.size += len(value) + cellOverhead
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		next.end, row = end, &next
		b.index.hashRows.Put(key, row, row.size)
	}
	for _, cell := range row.cells {
		ids = cell.appendCandidates(ids, hash)
	}
	return ids, nil
}
