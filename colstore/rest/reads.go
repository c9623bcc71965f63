package rest

import (
	"bytes"
	"context"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

var errNoCell = refusal(fasthttp.StatusNotFound, "no cell matches")

func parseColumns(names [][]byte) (columns []colstore.Columns) {
	for _, name := range names {
		columns = append(columns, service.ParseColumns(name))
	}
	return columns
}

// read gathers what the path and the query say to return of each row.
func (r *request) read() (read service.Read, err error) {
	names := r.columns
	for _, list := range r.rc.QueryArgs().PeekMulti("column") {
		if len(list) > 0 {
			names = append(names, bytes.Split(bytes.Clone(list), []byte(","))...)
		}
	}
	read.Columns, read.Filter = parseColumns(names), string(r.parameter("filter"))
	read.Versions = r.count("v", r.count("maxversions", 1))
	read.Reversed, read.Uncached = r.flag("reversed", false), !r.flag("cacheblocks", true)

	start, end := int64(0), int64(latest)
	switch len(r.times) {
	case 1:
		end = r.times[0]
	case 2:
		start, end = r.times[0], r.times[1]
	}
	start, end = r.number("starttime", 0, start), r.number("endtime", 0, end)
	if r.badParameter != nil {
		return read, r.badParameter
	}
	read.Times, err = timeRange(start, end)
	return read, err
}

// keys returns the rows of the path that also lie between startrow and endrow.
func (r *request) keys(reversed bool) colstore.KeyRange {
	var keys colstore.KeyRange
	switch r.form {
	case oneRow:
		keys = colstore.Row(r.row)
	case rowRange:
		keys = service.Between(r.row, r.endRow, reversed)
	case rowPrefix:
		keys = colstore.Prefix(r.row)
	}
	return keys.Intersect(service.Between(r.parameter("startrow"), r.parameter("endrow"), reversed))
}

// getRows scans even a single row, so that a very wide one streams.
func (g *Gateway) getRows(r *request) error {
	media, err := r.negotiate(jsonType, rawType)
	if err != nil {
		return err
	}
	scan := service.Scan{Limit: r.count("limit", 0)}
	if scan.Read, err = r.read(); err != nil {
		return err
	}
	if media == rawType && (r.form != oneRow || len(scan.Columns) != 1 || scan.Columns[0].End == nil || scan.Versions > 1) {
		return malformed("%s holds one value: name one row, one family:qualifier and one version", rawType)
	}
	scan.Ranges = []colstore.KeyRange{r.keys(scan.Reversed)}
	cells, err := g.svc.Scan(r.ctx, r.table, scan)
	switch {
	case err != nil:
		return err
	case media == rawType:
		return r.respondFirst(cells)
	case r.form == rowPrefix && r.columns == nil && r.times == nil: // a one-shot scan, which may be empty
		return r.respondCells(cells, nil)
	}
	return r.respondCells(cells, errNoCell)
}

func (r *request) respondFirst(cells service.Scanner) error {
	defer cells.Close()
	if cells.Next() {
		r.respondRaw(cells.Cell())
		return nil
	}
	if err := cells.Err(); err != nil {
		return err
	}
	return errNoCell
}

func (g *Gateway) getMany(r *request) error {
	if _, err := r.negotiate(jsonType); err != nil {
		return err
	}
	read, err := r.read()
	if err != nil {
		return err
	}
	rows := &rowByRow{ctx: r.ctx, svc: g.svc, table: r.table, read: read}
	asked := map[string]bool{}
	for _, key := range r.rc.QueryArgs().PeekMulti("row") {
		if !asked[string(key)] {
			asked[string(key)], rows.left = true, append(rows.left, bytes.Clone(key))
		}
	}
	if len(asked) == 0 {
		return malformed("name the rows to get, as in ?row=a&row=b")
	}
	return r.respondCells(rows, errNoCell)
}

// rowByRow is a scanner of rows that come in any order.
type rowByRow struct {
	ctx   context.Context
	svc   service.Service
	table string
	read  service.Read
	left  [][]byte
	row   service.Scanner // nil between rows
	err   error
}

func (s *rowByRow) Next() bool {
	for s.err == nil {
		switch {
		case s.row == nil && len(s.left) == 0:
			return false
		case s.row == nil:
			s.row, s.err = s.svc.Scan(s.ctx, s.table, service.Scan{Read: s.read, Ranges: []colstore.KeyRange{colstore.Row(s.left[0])}})
			s.left = s.left[1:]
		case s.row.Next():
			return true
		default:
			s.err = s.row.Err()
			s.Close()
		}
	}
	return false
}

func (s *rowByRow) Cell() *colstore.Cell { return s.row.Cell() }

func (s *rowByRow) Err() error { return s.err }

func (s *rowByRow) Close() {
	if s.row != nil {
		s.row.Close()
		s.row = nil
	}
}
