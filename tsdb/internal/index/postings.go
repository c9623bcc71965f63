package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
)

// namesLabel is a label name that no series can have. Its postings have the
// label names as values, and list the series that have a label of that name.
const namesLabel = ""

// postings lists, for one label name in one page, the series of each value.
type postings struct {
	name   string
	values []string // ascending
	// entries ascend. Each is an index in values, shifted left by pageBits, plus
	// a record number. So all the lists of a label are stored as one bitmap,
	// and a value with a single series costs no header.
	entries []uint32
}

// encode returns the value of the postings' cell.
func (p *postings) encode() []byte {
	dst := binary.AppendUvarint(nil, uint64(len(p.values)))
	for _, value := range p.values {
		dst = appendField(dst, value)
	}
	bitmap := roaring.BitmapOf(p.entries...)
	bitmap.RunOptimize()
	return appendBitmap(dst, bitmap)
}

func decodePostings(src []byte) (postings, error) {
	count, src, ok := cutUvarint(src, uint64(min(len(src), 1<<16)))
	if !ok || count == 0 {
		return postings{}, fmt.Errorf("%w: count of label values", ErrMalformed)
	}
	p := postings{values: make([]string, count)}
	var previous []byte
	for i := range p.values {
		var value []byte
		if value, src, ok = cutField(src); !ok || bytes.Compare(previous, value) >= 0 {
			return postings{}, fmt.Errorf("%w: label value %d", ErrMalformed, i)
		}
		p.values[i], previous = string(value), value
	}
	bitmap, _, err := cutBitmap(src, uint32(count<<pageBits-1))
	if err != nil {
		return postings{}, err
	}
	p.entries = bitmap.ToArray()
	return p, nil
}

// invert returns the postings of the records from number from on, for the label
// names that keep accepts, in order of name. They share the page's memory.
func (p *page) invert(from int, keep func(name string) bool) []postings {
	type usedLabel struct {
		name, value string
		number      uint16
	}
	var used []usedLabel
	counts := make([]uint32, len(p.dictionary))
	for i := from; i < p.len(); i++ {
		for _, number := range p.record(i) {
			if counts[number]++; counts[number] > 1 {
				continue
			}
			if name, value := p.label(number); keep(name) {
				used = append(used, usedLabel{name, value, number})
			}
		}
	}
	slices.SortFunc(used, func(a, b usedLabel) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.value, b.value))
	})

	// A counting sort: give each label its stretch of entries, then fill them.
	total := 0
	for _, l := range used {
		total += int(counts[l.number])
	}
	var all []postings
	entries := make([]uint32, total)
	cursors := make([]uint32, len(p.dictionary)) // by label, 1 + where its next entry goes
	start, end := 0, 0
	for _, l := range used {
		if len(all) == 0 || all[len(all)-1].name != l.name {
			all, start = append(all, postings{name: l.name}), end
		}
		last := &all[len(all)-1]
		cursors[l.number] = uint32(end) + 1
		for range counts[l.number] {
			entries[end] = uint32(len(last.values)) << pageBits
			end++
		}
		last.values, last.entries = append(last.values, l.value), entries[start:end]
	}
	for i := from; i < p.len(); i++ {
		for _, number := range p.record(i) {
			if at := cursors[number]; at > 0 {
				entries[at-1] |= uint32(i)
				cursors[number]++
			}
		}
	}
	return all
}

func anyName(string) bool { return true }

// postingsOf returns one label's postings for the records from number from on.
func (p *page) postingsOf(name string, from int) postings {
	if name == namesLabel {
		return namePostings(p.invert(from, anyName))
	}
	if all := p.invert(from, func(n string) bool { return n == name }); len(all) > 0 {
		return all[0]
	}
	return postings{name: name}
}

// namePostings derives the postings of namesLabel from those of all labels.
func namePostings(all []postings) postings {
	names := postings{name: namesLabel}
	for i, p := range all {
		var records [pageSize / 64]uint64
		for _, entry := range p.entries {
			records[entry%pageSize/64] |= 1 << (entry % 64)
		}
		names.values = append(names.values, p.name)
		names.entries = appendSetBits(names.entries, records[:], uint32(i)<<pageBits)
	}
	return names
}

// allPostings returns the postings that are stored for a closed page.
func (p *page) allPostings() []postings {
	all := p.invert(0, anyName)
	if len(all) == 0 {
		return nil
	}
	return append(all, namePostings(all))
}

// postingsCell returns where one label's postings in a page are stored.
func (b *bucket) postingsCell(p *page, name string) (row, qualifier []byte) {
	return labelKey{b.rangeAt(volumeOf(p.first)), name}.row(), []byte{byte(p.first % volumeSize / pageSize)}
}

func (b *bucket) writePostings(batch *batch, p *page) {
	for _, label := range p.allPostings() {
		row, qualifier := b.postingsCell(p, label.name)
		b.index.table.put(batch, postingsFamily, row, qualifier, label.encode())
	}
}

// eachPostings calls add with one label's postings in each page of a volume that
// has series from slot from on. The first call may include earlier series.
func (v volumeView) eachPostings(name string, from int, add func(firstSlot int, p postings)) error {
	open := &v.view.open
	if v.first+uint64(from) < open.first {
		row := labelKey{v.key(), name}.row()
		err := v.bucket.index.table.readRow(postingsFamily, row, []byte{byte(from / pageSize)}, func(qualifier, value []byte) error {
			if len(qualifier) != 1 || qualifier[0] >= volumeSize/pageSize {
				return fmt.Errorf("%w: page %x", ErrMalformed, qualifier)
			}
			firstSlot := int(qualifier[0]) * pageSize
			if v.first+uint64(firstSlot) >= open.first {
				return nil // closed since the view was taken
			}
			p, err := decodePostings(value)
			if err == nil {
				add(firstSlot, p)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if volumeOf(open.first) == v.first {
		firstSlot := int(open.first - v.first)
		add(firstSlot, open.postingsOf(name, max(0, from-firstSlot)))
	}
	return nil
}
