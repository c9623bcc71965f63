package service

import (
	"bytes"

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
