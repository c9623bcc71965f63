package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/parallel"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/internal/progress"
)

// Count prints how many rows have a selected cell, scanning regions side by side.
func (t Table) Count(ctx context.Context, s TableSelection) error {
	scan, err := s.scan()
	if err != nil {
		return err
	}
	if _, err := t.describe(ctx); err != nil {
		return err
	}
	scan.Filter = cmp.Or(scan.Filter, "FirstKeyOnlyFilter() AND KeyOnlyFilter()")
	var total atomic.Int64
	status := progress.New(t.Stderr)
	status.Begin("counting rows", 0)
	err = parallel.Scan(ctx, t.Service, t.Name, scan, 0, func(_ context.Context, _ parallel.Split, cells service.Scanner) error {
		rows := rowCounter{status: status}
		for cells.Next() {
			rows.see(cells.Cell().Row)
		}
		total.Add(rows.count)
		return nil
	})
	if status.End(); err == nil {
		_, err = fmt.Fprintln(t.Stdout, total.Load())
	}
	return err
}

// A rowCounter counts the rows of cells that come row by row.
type rowCounter struct {
	status *progress.Status // if set, it advances with the count
	count  int64
	last   []byte
}

func (r *rowCounter) see(row []byte) {
	const step = 1024
	if bytes.Equal(row, r.last) {
		return
	}
	r.last = append(r.last[:0], row...)
	if r.count++; r.count%step == 0 && r.status != nil {
		r.status.Advance(step)
	}
}
