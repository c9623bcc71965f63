package parallel

import (
	"context"
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/filter"
	"github.com/halitedb/halite/colstore/service"
)

// Split is the part of a scan that lay in one region when it was planned.
type Split struct {
	Table string
	// Keys run from the first to the last key that the scan wants of the region.
	Keys colstore.KeyRange
	// Bytes estimates the size of the whole region.
	Bytes int64
}

// Splits returns a split for each region that the scan's ranges touch, in the
// order of the scan. It refuses a scan in which one row's fate depends on those
// before it, as with a limit, PageFilter or WHILE.
func Splits(ctx context.Context, svc service.Service, table string, scan service.Scan) ([]Split, error) {
	ranges, err := divisibleRanges(scan)
	if err != nil {
		return nil, err
	}
	return plan(ctx, svc, table, ranges, scan.Reversed)
}

func plan(ctx context.Context, svc service.Admin, table string, ranges []colstore.KeyRange, reversed bool) ([]Split, error) {
	description, err := svc.Describe(ctx, table)
	if err != nil {
		return nil, err
	}
	var splits []Split
	for _, region := range description.Regions {
		if parts := service.Clip(ranges, colstore.KeyRange{Start: region.Start, End: region.End}); len(parts) > 0 {
			keys := colstore.KeyRange{Start: parts[0].Start, End: parts[len(parts)-1].End}
			splits = append(splits, Split{description.Schema.Name, keys, region.Bytes})
		}
	}
	if reversed {
		slices.Reverse(splits)
	}
	return splits, nil
}

// Open scans the split's share of the scan that it was planned from. A split is
// plain data, so it can be opened in another process.
func (s Split) Open(ctx context.Context, svc service.Data, scan service.Scan) (service.Scanner, error) {
	ranges, err := divisibleRanges(scan)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, svc, scan.Read, ranges)
}

func (s Split) open(ctx context.Context, svc service.Data, read service.Read, ranges []colstore.KeyRange) (service.Scanner, error) {
	if ranges = service.Clip(ranges, s.Keys); len(ranges) == 0 {
		return nil, fmt.Errorf("%w: the split from %q to %q is no part of this scan", colstore.ErrInvalid, s.Keys.Start, s.Keys.End)
	}
	return svc.Scan(ctx, s.Table, service.Scan{Read: read, Ranges: ranges})
}

// divisibleRanges returns the ranges, none of them empty, of a scan whose parts
// add up to the whole.
func divisibleRanges(scan service.Scan) ([]colstore.KeyRange, error) {
	if scan.Limit != 0 {
		return nil, fmt.Errorf("%w: a scan with a limit cannot be divided", colstore.ErrInvalid)
	}
	if err := filter.Refuse(scan.Filter, filter.EarlierRows); err != nil {
		return nil, err
	}
	return scan.Keys()
}
