package rest

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/lease"
)

const (
	// maxScanners bounds the open scanners, each of which pins memtables and files.
	maxScanners = 1000
	scannerIdle = time.Minute
	// maxBatchSize ends a scanner's answer, at the first cell that takes it this far.
	maxBatchSize = 2 << 20
)

type scannerKey struct{ table, id string }

// scanners keeps with each scanner the number of cells in an answer.
type scanners = lease.Registry[scannerKey, int]

func newScanners(idle time.Duration) *scanners {
	return lease.NewRegistry[scannerKey, int](maxScanners, idle)
}

type scannerModel struct {
	StartRow, EndRow                []byte
	IncludeStartRow, IncludeStopRow boolean
	Column                          [][]byte
	StartTime, EndTime              integer
	MaxVersions, Batch, Limit       integer
	Reversed, CacheBlocks           boolean
	Filter                          json.RawMessage
	Labels                          []string
	Caching                         integer // only tunes HBase, and changes no answer
}

func (m *scannerModel) scan() (scan service.Scan, err error) {
	if m.MaxVersions < 1 {
		return scan, malformed("maxVersions is %d: use 1 or more", m.MaxVersions)
	}
	scan.Columns, scan.Versions, scan.Limit = parseColumns(m.Column), positive(m.MaxVersions), positive(m.Limit)
	if len(m.Labels) > 0 { // HBase's clients send an empty list for none given
		scan.Authorizations.Labels = m.Labels
	}
	scan.Reversed, scan.Uncached = bool(m.Reversed), !bool(m.CacheBlocks)
	scan.Ranges = []colstore.KeyRange{m.keys()}
	if scan.Times, err = timeRange(int64(m.StartTime), int64(m.EndTime)); err != nil {
		return scan, err
	}
	scan.Filter, err = filterText(m.Filter)
	return scan, err
}

// positive is 0 for the numbers with which HBase means "not set".
func positive(n integer) int { return int(min(max(n, 0), math.MaxInt32)) }

func (m *scannerModel) keys() colstore.KeyRange {
	low, high, withLow, withHigh := m.StartRow, m.EndRow, m.IncludeStartRow, m.IncludeStopRow
	if m.Reversed {
		low, high, withLow, withHigh = high, low, withHigh, withLow
	}
	if len(low) > 0 && !withLow {
		low = colstore.Row(low).End
	}
	if len(high) > 0 && withHigh {
		high = colstore.Row(high).End
	}
	return colstore.KeyRange{Start: low, End: high}
}

func (g *Gateway) openScanner(r *request) error {
	model := scannerModel{IncludeStartRow: true, EndTime: latest, MaxVersions: math.MaxInt32, CacheBlocks: true}
	if err := r.readModel("scanner", &model); err != nil {
		return err
	}
	scan, err := model.scan()
	if err != nil {
		return err
	}
	newKey := func() scannerKey { return scannerKey{r.table, rand.Text()} }
	key, err := g.scanners.Open(r.ctx, g.svc, r.table, scan, cmp.Or(positive(model.Batch), math.MaxInt), newKey)
	if err != nil {
		return err
	}
	r.rc.Response.Header.Set(fasthttp.HeaderLocation, fmt.Sprintf("%s://%s/%s/scanner/%s", r.rc.URI().Scheme(), r.host(), url.PathEscape(r.table), key.id))
	r.rc.SetStatusCode(fasthttp.StatusCreated)
	return nil
}

func (g *Gateway) closeScanner(r *request) error {
	return g.scanners.Remove(r.ctx, scannerKey{r.table, r.scanner})
}

func (g *Gateway) nextBatch(r *request) error {
	media, err := r.negotiate(jsonType, rawType)
	rows, cells := r.count("n", math.MaxInt), r.count("c", 0)
	if err = cmp.Or(err, r.badParameter); err != nil {
		return err
	}
	r.rc.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	w := newCellSetWriter()
	defer w.release()
	err = g.scanners.Use(r.ctx, scannerKey{r.table, r.scanner}, func(s *lease.Cursor, batch int) error {
		if media == rawType {
			return r.respondNextCell(s)
		}
		return writeBatch(w, s, rows, cmp.Or(cells, batch))
	})
	switch {
	case err != nil && !errors.Is(err, lease.ErrExhausted):
		return err
	case w.cells > 0:
		r.respondWritten(w)
	case err != nil:
		r.rc.SetStatusCode(fasthttp.StatusNoContent)
	}
	return nil
}

func writeBatch(w *cellSetWriter, s *lease.Cursor, rows, cells int) error {
	for w.cells < cells && len(w.text) < maxBatchSize {
		c, err := s.Peek()
		if err != nil || w.rows == rows && w.startsRow(c) {
			return err
		}
		w.add(c)
		s.Take()
	}
	return nil
}

func (r *request) respondNextCell(s *lease.Cursor) error {
	c, err := s.Peek()
	if err != nil {
		return err
	}
	r.rc.Response.Header.Set(rowHeader, base64.StdEncoding.EncodeToString(c.Row))
	r.rc.Response.Header.Set(columnHeader, base64.StdEncoding.EncodeToString(appendColumn(nil, c)))
	r.respondRaw(c)
	s.Take()
	return nil
}
