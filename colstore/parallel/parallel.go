// Package parallel divides a scan by region, as MapReduce divides its input, and
// runs the parts side by side.
//
// Invariants:
//   - Each row of a scan lies in exactly one of its splits, and no row is divided.
//   - A split is a range of keys, so it stays valid when regions split or merge.
//   - Each split is read as of its own moment. Together they are no snapshot.
package parallel

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/halitedb/halite/colstore/service"
)

// Scan calls visit with a scanner for each of the scan's [Splits], on at most
// workers goroutines, or one for each processor if workers is not positive. It
// checks and closes the scanners. The first error cancels the other visits, and is
// returned once they have ended.
func Scan(ctx context.Context, svc service.Service, table string, scan service.Scan, workers int,
	visit func(context.Context, Split, service.Scanner) error,
) error {
	ranges, err := divisibleRanges(scan)
	if err != nil {
		return err
	}
	splits, err := plan(ctx, svc, table, ranges, scan.Reversed)
	if err != nil {
		return err
	}
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, split := range splits {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			scanner, err := split.open(ctx, svc, scan.Read, ranges)
			if err != nil {
				return err
			}
			defer scanner.Close()
			if err := visit(ctx, split, scanner); err != nil {
				return err
			}
			return scanner.Err()
		})
	}
	return group.Wait()
}
