package salted

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/filter"
	"github.com/halitedb/halite/colstore/parallel"
	"github.com/halitedb/halite/colstore/service"
)

// concurrentOpens is how many of a scan's buckets wait for a server at once.
const concurrentOpens = 16

// Get returns the cells of each of the rows, in the order asked. It refuses a
// filter that looks at row keys.
func (t *Table) Get(ctx context.Context, read service.Read, rows ...[]byte) ([][]colstore.Cell, error) {
	if err := filter.Refuse(read.Filter, filter.RowKey); err != nil {
		return nil, err
	}
	stored := make([][]byte, len(rows))
	for i, row := range rows {
		stored[i] = t.StoredKey(row)
	}
	found, err := t.svc.Get(ctx, t.name, read, stored...)
	for _, cells := range found {
		unsalt(cells)
	}
	return found, err
}

func unsalt(cells []colstore.Cell) {
	for i := range cells {
		cells[i].Row = cells[i].Row[1:]
	}
}

// Scan opens a scan in order of plain key, which ends with ctx and must be closed.
// It holds one scanner open on each bucket, and no rows of its own. It refuses a
// filter that looks at row keys or at earlier rows; ranges and a limit do those jobs.
func (t *Table) Scan(ctx context.Context, scan service.Scan) (service.Scanner, error) {
	if err := filter.Refuse(scan.Filter, filter.RowKey|filter.EarlierRows); err != nil {
		return nil, err
	}
	buckets := make([]*bucketScanner, t.buckets)
	var opens errgroup.Group
	opens.SetLimit(concurrentOpens)
	for i := range buckets {
		opens.Go(func() error {
			part := scan // with its limit, since one bucket may hold all the rows wanted
			part.Ranges = rangesIn(byte(i), scan.Ranges)
			scanner, err := t.svc.Scan(ctx, t.name, part)
			if err == nil {
				buckets[i] = t.startBucket(scanner)
			}
			return err
		})
	}
	err := opens.Wait()
	merged := &merger{buckets: buckets, waiting: bucketHeap{reversed: scan.Reversed}, limit: scan.Limit}
	if err != nil {
		merged.Close()
		return nil, err
	}
	return merged, nil
}

// ParallelScan is [parallel.Scan] with plain keys, for work that needs no order:
// nothing is merged. Only the splits' own bounds are stored keys.
func (t *Table) ParallelScan(ctx context.Context, scan service.Scan, workers int,
	visit func(context.Context, parallel.Split, service.Scanner) error,
) error {
	if err := filter.Refuse(scan.Filter, filter.RowKey); err != nil {
		return err
	}
	stored := scan
	stored.Ranges = nil
	for bucket := range t.buckets {
		stored.Ranges = append(stored.Ranges, rangesIn(byte(bucket), scan.Ranges)...)
	}
	return parallel.Scan(ctx, t.svc, t.name, stored, workers, func(ctx context.Context, split parallel.Split, s service.Scanner) error {
		plain := &merger{buckets: []*bucketScanner{t.startBucket(s)}}
		if err := visit(ctx, split, plain); err != nil {
			return err
		}
		return plain.Err()
	})
}

// rangesIn returns where a bucket keeps the rows of ranges of plain keys.
func rangesIn(bucket byte, ranges []colstore.KeyRange) []colstore.KeyRange {
	whole := colstore.Prefix([]byte{bucket})
	if len(ranges) == 0 {
		return []colstore.KeyRange{whole}
	}
	stored := make([]colstore.KeyRange, len(ranges))
	for i, r := range ranges {
		stored[i] = colstore.KeyRange{Start: inBucket(bucket, r.Start), End: whole.End}
		if len(r.End) > 0 {
			stored[i].End = inBucket(bucket, r.End)
		}
	}
	return stored
}
