package service

import (
	"fmt"
	"slices"
	"sort"

	"github.com/halitedb/halite/colstore"
)

// Keys returns a copy of the scan's ranges without the empty ones, and with the whole
// table spelled out. It refuses ranges that are out of order.
func (s Scan) Keys() ([]colstore.KeyRange, error) {
	if len(s.Ranges) == 0 {
		return []colstore.KeyRange{{}}, nil
	}
	ranges := slices.DeleteFunc(slices.Clone(s.Ranges), colstore.KeyRange.IsEmpty)
	for i := 1; i < len(ranges); i++ {
		if ranges[i-1].EndsAfter(ranges[i].Start) {
			return nil, fmt.Errorf("%w: scan ranges must ascend and not overlap", colstore.ErrInvalid)
		}
	}
	return ranges, nil
}

// overlapping returns those of the ascending ranges that have a key in bounds.
func overlapping(ranges []colstore.KeyRange, bounds colstore.KeyRange) []colstore.KeyRange {
	ranges = ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].EndsAfter(bounds.Start) }):]
	return ranges[:sort.Search(len(ranges), func(i int) bool { return !bounds.EndsAfter(ranges[i].Start) })]
}

// Clip returns a copy of the parts of ascending ranges that lie within bounds.
func Clip(ranges []colstore.KeyRange, bounds colstore.KeyRange) []colstore.KeyRange {
	return ClipInPlace(slices.Clone(overlapping(ranges, bounds)), bounds)
}

// ClipInPlace is Clip without the copy.
func ClipInPlace(ranges []colstore.KeyRange, bounds colstore.KeyRange) []colstore.KeyRange {
	ranges = overlapping(ranges, bounds)
	if last := len(ranges) - 1; last >= 0 {
		ranges[0] = ranges[0].Intersect(bounds)
		ranges[last] = ranges[last].Intersect(bounds)
	}
	return ranges
}

// Between returns the rows that HBase scans from a start row, included, to a stop
// row, excluded. In reverse the start row is the higher one. Either may be empty.
func Between(start, stop []byte, reversed bool) colstore.KeyRange {
	if !reversed {
		return colstore.KeyRange{Start: start, End: stop}
	}
	var keys colstore.KeyRange
	if len(stop) > 0 {
		keys.Start = colstore.Row(stop).End
	}
	if len(start) > 0 {
		keys.End = colstore.Row(start).End
	}
	return keys
}
