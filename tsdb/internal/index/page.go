package index

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"

	"github.com/prometheus/prometheus/model/labels"
)

// A page closes early, leaving the rest of its IDs unused, once it passes one of
// these. They bound its memory and cells, and let a label's number fit 16 bits.
const (
	maxPageBytes  = 1 << 20
	maxPageLabels = 60_000
)

// page holds the records of up to pageSize consecutive series. A record lists
// the series' labels by their numbers in the page's dictionary; an empty one
// stands for an unused ID.
//
// A page only grows by appending, so a copy of the struct is a snapshot.
type page struct {
	first      uint64 // the ID of record 0
	text       []byte // the dictionary's labels, each as in a LabelSet
	dictionary []pageLabel
	numbers    []uint16 // all records, end to end
	ends       []uint32 // by record, where it ends in numbers
}

// pageLabel locates a label in page.text.
type pageLabel struct {
	start, end uint32
	metric     uint32 // the UID, if the label is a metric name
}

func newPage(first uint64) page {
	p := page{first: first}
	if first == volumeOf(first) {
		p.endRecord() // slot 0
	}
	return p
}

func (p *page) len() int { return len(p.ends) }

// next returns the ID after the last record's.
func (p *page) next() uint64 { return p.first + uint64(p.len()) }

func (p *page) size() int {
	return cap(p.text) + 12*cap(p.dictionary) + 2*cap(p.numbers) + 4*cap(p.ends)
}

func (p *page) endRecord() { p.ends = append(p.ends, uint32(len(p.numbers))) }

// define adds an encoded label to the dictionary and returns its number.
func (p *page) define(label []byte, metric uint32) uint16 {
	start := len(p.text)
	p.text = append(p.text, label...)
	p.dictionary = append(p.dictionary, pageLabel{uint32(start), uint32(len(p.text)), metric})
	return uint16(len(p.dictionary) - 1)
}

func (p *page) record(i int) []uint16 {
	switch {
	case i >= p.len():
		return nil
	case i == 0:
		return p.numbers[:p.ends[0]]
	}
	return p.numbers[p.ends[i-1]:p.ends[i]]
}

func (p *page) encodedLabel(number uint16) []byte {
	l := p.dictionary[number]
	return p.text[l.start:l.end]
}

// label returns strings that share the page's memory.
func (p *page) label(number uint16) (name, value string) {
	n, v, _, _ := cutLabel(p.encodedLabel(number))
	return unsafe.String(unsafe.SliceData(n), len(n)), unsafe.String(unsafe.SliceData(v), len(v))
}

// metric returns the metric UID of record i.
func (p *page) metric(i int) uint32 {
	for _, number := range p.record(i) {
		if uid := p.dictionary[number].metric; uid != 0 {
			return uid
		}
	}
	return 0
}

// holds reports whether record i is exactly set.
func (p *page) holds(i int, set LabelSet) bool {
	for _, number := range p.record(i) {
		var ok bool
		if set, ok = bytes.CutPrefix(set, p.encodedLabel(number)); !ok {
			return false
		}
	}
	return len(set) == 0
}

func (p *page) appendLabelSet(dst LabelSet, i int) LabelSet {
	for _, number := range p.record(i) {
		dst = append(dst, p.encodedLabel(number)...)
	}
	return dst
}

// labels returns a copy of record i and about how many bytes that takes.
func (p *page) labels(i int, scratch *labels.ScratchBuilder) (labels.Labels, int) {
	scratch.Reset()
	size := 0
	for _, number := range p.record(i) {
		name, value := p.label(number)
		scratch.Add(name, value)
		size += len(name) + len(value) + 2
	}
	return scratch.Labels(), size
}

// decode appends the records of a stored cell.
func (p *page) decode(qualifier, src []byte) error {
	if len(qualifier) != 2 || int(binary.BigEndian.Uint16(qualifier)) != p.len() {
		return fmt.Errorf("%w: cell %x follows %d records", ErrMalformed, qualifier, p.len())
	}
	for len(src) > 0 {
		count, rest, ok := cutUvarint(src, uint64(len(src)))
		for ; ok && count > 0; count-- {
			rest, ok = p.decodeLabel(rest)
		}
		if !ok || p.len() == pageSize {
			return fmt.Errorf("%w: record %d", ErrMalformed, p.len())
		}
		p.endRecord()
		src = rest
	}
	return nil
}

func (p *page) decodeLabel(src []byte) (rest []byte, ok bool) {
	reference, src, ok := cutUvarint(src, uint64(len(p.dictionary)))
	if !ok {
		return nil, false
	}
	if reference > 0 {
		p.numbers = append(p.numbers, uint16(reference-1))
		return src, true
	}
	name, _, rest, ok := cutLabel(src)
	label := src[:len(src)-len(rest)]
	var metric uint64
	if ok && string(name) == metricLabel {
		metric, rest, ok = cutUvarint(rest, math.MaxUint32)
	}
	if !ok || len(p.dictionary) > math.MaxUint16 {
		return nil, false
	}
	p.numbers = append(p.numbers, p.define(label, uint32(metric)))
	return rest, true
}

// pageBuilder adds records to a page and encodes them for the next flush.
type pageBuilder struct {
	page
	numberOf map[string]uint16 // by encoded label

	storedRecords, storedLabels int    // how many are durable
	unwritten                   []byte // the encoding of the other records
}

// resume returns a builder that continues a page whose records are all durable.
func resume(p page) *pageBuilder {
	b := &pageBuilder{page: p, numberOf: make(map[string]uint16, len(p.dictionary))}
	b.storedRecords, b.storedLabels = p.len(), len(p.dictionary)
	for number := range p.dictionary {
		b.numberOf[string(p.encodedLabel(uint16(number)))] = uint16(number)
	}
	return b
}

// stored notes that all of an earlier snapshot is durable.
func (b *pageBuilder) stored(snapshot *pageBuilder) {
	b.storedRecords, b.storedLabels = snapshot.len(), len(snapshot.dictionary)
	b.unwritten = dropFront(b.unwritten, len(snapshot.unwritten))
}

func (b *pageBuilder) isFull(maxSeries int) bool {
	return b.len() >= maxSeries || len(b.text)+2*len(b.numbers) >= maxPageBytes || len(b.dictionary) >= maxPageLabels
}

// add appends a record. It asks uidOf only for a metric name that is new to the
// page, and adds nothing if that fails.
func (b *pageBuilder) add(set LabelSet, uidOf func(name []byte) (uint32, error)) (metric uint32, err error) {
	count := 0
	for src := []byte(set); len(src) > 0; count++ {
		name, value, rest, _ := cutLabel(src)
		if string(name) == metricLabel {
			if number, ok := b.numberOf[string(src[:len(src)-len(rest)])]; ok {
				metric = b.dictionary[number].metric
			} else if metric, err = uidOf(value); err != nil {
				return 0, err
			}
		}
		src = rest
	}
	b.unwritten = binary.AppendUvarint(b.unwritten, uint64(count))
	for src := []byte(set); len(src) > 0; {
		name, _, rest, _ := cutLabel(src)
		b.addLabel(src[:len(src)-len(rest)], string(name) == metricLabel, metric)
		src = rest
	}
	b.endRecord()
	return metric, nil
}

func (b *pageBuilder) addLabel(label []byte, isMetric bool, metric uint32) {
	number, known := b.numberOf[string(label)]
	if known {
		b.unwritten = binary.AppendUvarint(b.unwritten, uint64(number)+1)
	} else {
		b.unwritten = append(append(b.unwritten, 0), label...)
		if isMetric {
			b.unwritten = binary.AppendUvarint(b.unwritten, uint64(metric))
		} else {
			metric = 0
		}
		number = b.define(label, metric)
		// The text never changes, so the key can share it.
		text := b.encodedLabel(number)
		b.numberOf[unsafe.String(&text[0], len(text))] = number
	}
	b.numbers = append(b.numbers, number)
}
