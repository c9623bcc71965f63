// Package reach tells what a filter looks at besides the cells of the row before
// it. That decides whether it gives the same answer on a divided scan, or on
// salted keys.
//
// A filter that is not listed here is refused, so a new one cannot give a wrong
// answer. Syntax is left to the store.
package reach

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/halitedb/halite/colstore"
)

// Reach is a set of things that filters look at.
type Reach uint8

// What a filter may look at.
const (
	RowKey Reach = 1 << iota
	EarlierRows
)

var reaches = map[string]Reach{
	"RowFilter": RowKey, "PrefixFilter": RowKey, "InclusiveStopFilter": RowKey, "MultiRowRangeFilter": RowKey,
	"FuzzyRowFilter": RowKey,

	"WHILE": EarlierRows, "PageFilter": EarlierRows, "ColumnCountGetFilter": EarlierRows,

	"RandomRowFilter": 0, "FamilyFilter": 0, "QualifierFilter": 0, "ColumnPrefixFilter": 0,
	"MultipleColumnPrefixFilter": 0, "ColumnRangeFilter": 0, "ValueFilter": 0, "ColumnValueFilter": 0,
	"TimestampsFilter": 0, "KeyOnlyFilter": 0, "FirstKeyOnlyFilter": 0, "ColumnPaginationFilter": 0,
	"SingleColumnValueFilter": 0, "SingleColumnValueExcludeFilter": 0, "DependentColumnFilter": 0,
}

// quotedOrName matches literals too, so that what is in them is not taken for a name.
var quotedOrName = regexp.MustCompile(`'[^']*'|WHILE|\w+Filter`)

// Refuse returns colstore.ErrInvalid if any part of a filter has a forbidden reach.
func Refuse(filter string, forbidden Reach) error {
	for _, name := range quotedOrName.FindAllString(filter, -1) {
		switch reach, known := reaches[name]; {
		case strings.HasPrefix(name, "'"):
		case !known:
			return fmt.Errorf("%w: unknown filter %.40q", colstore.ErrInvalid, name)
		case reach&forbidden == RowKey:
			return fmt.Errorf("%w: %s would see the salt in each row key; use the scan's ranges", colstore.ErrInvalid, name)
		case reach&forbidden == EarlierRows:
			return fmt.Errorf("%w: %s depends on earlier rows, and this scan is read in separate parts", colstore.ErrInvalid, name)
		}
	}
	return nil
}
