package index

import (
	"slices"
	"strings"
	"sync"
)

// labelIndex is the decoded postings of one label name in one volume. It leads
// from a value to its series, to start a search, and from a series to its value,
// so that each further matcher costs one look-up per candidate.
//
// Values are numbered from 1 in order of arrival; 0 is the empty value of a
// series without the label. Adding a series moves nothing, so a query brings the
// index up to date at the cost of the new series alone.
type labelIndex struct {
	mu sync.Mutex

	// By value number.
	values []string
	newest []uint16 // the highest slot that has the value
	counts []uint16 // how many slots have it

	// By slot. Both end at the last series that has the label.
	valueOf  []uint16
	previous []uint16 // the next lower slot with the same value, or 0

	order     []uint16 // the numbers from 1 on, by ascending value
	slots     int      // the series below this slot are included
	textBytes int
	verdicts  map[termKey][]verdict
}

func newLabelIndex() *labelIndex {
	return &labelIndex{values: []string{""}, newest: []uint16{0}, counts: []uint16{0}}
}

// label returns the up-to-date index of a label name. It may also hold series
// that are newer than the view.
func (v volumeView) label(name string) (*labelIndex, error) {
	labels, key := v.bucket.index.labels, labelKey{v.key(), name}
	l, ok := labels.Get(key)
	if !ok {
		l = newLabelIndex()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.slots < v.slots() {
		if err := v.eachPostings(name, l.slots, l.add); err != nil {
			return nil, err
		}
		l.slots = v.slots()
		key.name = strings.Clone(name) // the caller's may be part of a long query
		labels.Put(key, l, l.size()+len(name))
	}
	return l, nil
}

func (l *labelIndex) size() int {
	return 256 + l.textBytes + (22+maxVerdicts)*cap(l.values) + 4*cap(l.valueOf)
}

// add includes those series of a page's postings that are not yet included.
func (l *labelIndex) add(firstSlot int, p postings) {
	numbers := l.numberAll(p.values)
	from, end := max(1, len(l.valueOf)), 0
	for _, entry := range p.entries {
		end = max(end, firstSlot+int(entry%pageSize)+1)
	}
	l.valueOf, l.previous = extend(l.valueOf, end), extend(l.previous, end)
	for _, entry := range p.entries {
		if slot := firstSlot + int(entry%pageSize); slot >= from {
			number := numbers[entry>>pageBits]
			l.valueOf[slot], l.previous[slot] = number, l.newest[number]
			l.newest[number] = uint16(slot)
			l.counts[number]++
		}
	}
}

// numberAll returns the numbers of ascending values, adding those that are new.
func (l *labelIndex) numberAll(values []string) []uint16 {
	numbers := make([]uint16, len(values))
	var positions []int // in order, of the new values
	firstNew := len(l.values)
	for i, value := range values {
		at, found := l.search(value)
		if found {
			numbers[i] = l.order[at]
			continue
		}
		numbers[i], positions = uint16(len(l.values)), append(positions, at)
		l.values = append(l.values, strings.Clone(value))
		l.textBytes += len(value) + 8
	}
	l.newest, l.counts = extend(l.newest, len(l.values)), extend(l.counts, len(l.values))

	end := len(l.order)
	l.order = extend(l.order, end+len(positions))
	for i, at := range slices.Backward(positions) {
		copy(l.order[at+i+1:], l.order[at:end])
		l.order[at+i], end = uint16(firstNew+i), at
	}
	return numbers
}

// search returns the position in order where value is or belongs.
func (l *labelIndex) search(value string) (at int, found bool) {
	low, high := 0, len(l.order)
	for low < high {
		if middle := (low + high) / 2; l.values[l.order[middle]] < value {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(l.order) && l.values[l.order[low]] == value
}

// numberAt returns the number of a series' value.
func (l *labelIndex) numberAt(slot uint16) uint16 {
	if int(slot) < len(l.valueOf) {
		return l.valueOf[slot]
	}
	return 0
}

// appendSlots adds, in order, the slots below end that have one of the values.
func (l *labelIndex) appendSlots(dst, numbers []uint16, end int) []uint16 {
	l.mu.Lock()
	defer l.mu.Unlock()
	start := len(dst)
	for _, number := range numbers {
		for slot := l.newest[number]; slot != 0; slot = l.previous[slot] {
			if int(slot) < end {
				dst = append(dst, slot)
			}
		}
	}
	if len(numbers) == 1 {
		slices.Reverse(dst[start:])
	} else {
		sortSlots(dst[start:], end)
	}
	return dst
}

// appendValuesOf adds, in order, the distinct values of the series.
func (l *labelIndex) appendValuesOf(values []string, slots []uint16) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if start := len(values); len(slots) < len(l.order)/64 {
		for _, slot := range slots {
			if number := l.numberAt(slot); number != 0 {
				values = append(values, l.values[number])
			}
		}
		slices.Sort(values[start:])
		return values[:start+len(slices.Compact(values[start:]))]
	}
	used := make([]bool, len(l.values))
	for _, slot := range slots {
		used[l.numberAt(slot)] = true
	}
	for _, number := range l.order {
		if used[number] {
			values = append(values, l.values[number])
		}
	}
	return values
}

// appendValuesAmong adds, in order, the values of the series that are below end
// and, unless it is nil, in set.
func (l *labelIndex) appendValuesAmong(values []string, set *slotSet, end int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, number := range l.order {
		for slot := l.newest[number]; slot != 0; slot = l.previous[slot] {
			if int(slot) < end && (set == nil || set.has(slot)) {
				values = append(values, l.values[number])
				break
			}
		}
	}
	return values
}
