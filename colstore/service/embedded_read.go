package service

import (
	"bytes"
	"context"
	"fmt"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/filter"
)

func (e *embedded) Get(ctx context.Context, name string, read Read, rows ...[]byte) ([][]colstore.Cell, error) {
	table, err := e.store.Table(name)
	if err != nil {
		return nil, err
	}
	get := func(row []byte) ([]colstore.Cell, error) { return table.Get(row, read.Selection) }
	if read.Filter != "" {
		reader, err := filter.NewReader(table, read.Selection, read.Filter)
		if err != nil {
			return nil, err
		}
		get = func(row []byte) ([]colstore.Cell, error) { return reader.Get(ctx, row) }
	}
	cells, size := make([][]colstore.Cell, len(rows)), 0
	for i, row := range rows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if cells[i], err = get(row); err != nil {
			return nil, err
		}
		if size += SizeOf(cells[i]); !read.Admits(size) {
			return nil, colstore.ErrTooLarge
		}
	}
	return cells, nil
}

func (e *embedded) Scan(ctx context.Context, name string, scan Scan) (Scanner, error) {
	table, err := e.store.Table(name)
	if err != nil {
		return nil, err
	}
	if scan.Limit < 0 {
		return nil, fmt.Errorf("%w: a negative limit", colstore.ErrInvalid)
	}
	if scan.Filter != "" {
		return scanFiltered(ctx, table, scan)
	}
	scanner, err := table.Scan(scan.Selection, scan.Ranges...)
	if err != nil {
		return nil, err
	}
	return &limitedScanner{Scanner: scanner, ctx: ctx, limit: scan.Limit}, nil
}

// scanFiltered leaves the limit to the filter's scanner, which need not search for
// one more row to learn that the last has ended.
func scanFiltered(ctx context.Context, table *colstore.Table, scan Scan) (Scanner, error) {
	reader, err := filter.NewReader(table, scan.Selection, scan.Filter)
	if err != nil {
		return nil, err
	}
	if _, err := scan.Keys(); err != nil { // also among keys that the filter would pass over
		return nil, err
	}
	scanner, err := reader.Scan(ctx, scan.Limit, scan.Ranges...)
	if err != nil {
		return nil, err
	}
	return scanner, nil
}

// limitedScanner ends a scan after some rows, or with its context.
type limitedScanner struct {
	Scanner
	ctx         context.Context
	limit, rows int
	row         []byte
	err         error
}

func (s *limitedScanner) Next() bool {
	if s.err != nil || s.limit > 0 && s.rows > s.limit || !s.Scanner.Next() {
		return false
	}
	if row := s.Cell().Row; !bytes.Equal(row, s.row) {
		s.row, s.rows, s.err = append(s.row[:0], row...), s.rows+1, s.ctx.Err()
	}
	return s.err == nil && (s.limit == 0 || s.rows <= s.limit)
}

func (s *limitedScanner) Err() error {
	if s.err != nil {
		return s.err
	}
	return s.Scanner.Err()
}
