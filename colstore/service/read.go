package service

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// Read says what to return of a row.
type Read struct {
	colstore.Selection
	// Filter is in the language of package filter. Empty means none.
	Filter string
}

// Scan is a Read of many rows.
type Scan struct {
	Read
	// Ranges ascend and do not overlap, also when the scan is reversed. None means
	// the whole table.
	Ranges []colstore.KeyRange
	// Limit, if set, is the most rows to return, counted after the filter.
	Limit int
}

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

// CutColumn cuts "family:qualifier" at its first colon, which need not be there.
func CutColumn(text []byte) (family string, qualifier []byte, hasQualifier bool) {
	name, qualifier, hasQualifier := bytes.Cut(text, []byte(":"))
	return string(name), qualifier, hasQualifier
}

// ParseColumns reads "family" as all of its columns, and "family:qualifier" as one.
func ParseColumns(text []byte) colstore.Columns {
	family, qualifier, isOne := CutColumn(text)
	if isOne {
		return colstore.Column(family, qualifier)
	}
	return colstore.Columns{Family: family}
}
