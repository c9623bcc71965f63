package rest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// watched counts open scans, and makes each fail after some cells if failAfter is set.
type watched struct {
	service.Service
	failAfter int
	open      atomic.Int64
}

func (w *watched) Scan(ctx context.Context, table string, scan service.Scan) (service.Scanner, error) {
	s, err := w.Service.Scan(ctx, table, scan)
	if err != nil {
		return nil, err
	}
	w.open.Add(1)
	return &watchedScanner{Scanner: s, of: w}, nil
}

func (w *watched) awaitNoneOpen(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool { return w.open.Load() == 0 }, 10*time.Second, time.Millisecond)
}

type watchedScanner struct {
	service.Scanner
	of    *watched
	cells int
}

func (s *watchedScanner) Next() bool {
	s.cells++
	return s.Err() == nil && s.Scanner.Next()
}

func (s *watchedScanner) Err() error {
	if s.of.failAfter > 0 && s.cells > s.of.failAfter {
		return errors.New("bad block")
	}
	return s.Scanner.Err()
}

func (s *watchedScanner) Close() {
	s.of.open.Add(-1)
	s.Scanner.Close()
}

const wideRowCells = 3000

// withWideRow has a row "wide" of 3 MB, and returns its cells.
func withWideRow(t testing.TB) (*watched, []string) {
	svc, m := newService(t), colstore.NewMutation([]byte("wide"))
	var cells []string
	for i := range wideRowCells {
		qualifier, value := fmt.Sprintf("%04d", i), fmt.Sprintf("%01000d", i)
		m.Put("f", []byte(qualifier), []byte(value))
		cells = append(cells, "wide/f:"+qualifier+"="+value)
	}
	require.NoError(t, svc.Mutate(t.Context(), "t", m))
	return &watched{Service: svc}, cells
}

func TestLargeAnswersStream(t *testing.T) {
	svc, cells := withWideRow(t)
	c := serve(t, svc)
	for _, path := range []string{"/t/wide", "/t/*", "/t/multiget?row=none&row=wide"} {
		a := c.want(200, get, path, "")
		require.Empty(t, a.header.Get("Content-Length"), path)
		require.Equal(t, cells, a.cells(t), path)
	}
	svc.awaitNoneOpen(t)
}

func TestFailureIsNeverAShortAnswer(t *testing.T) {
	early, _ := withWideRow(t)
	early.failAfter = 10
	c := serve(t, early)
	require.Equal(t, "bad block\n", c.want(503, get, "/t/wide", "").body)
	scanner := c.openScanner("")
	c.want(503, get, scanner, "")
	require.Contains(t, c.want(410, get, scanner, "").body, "bad block")
	early.awaitNoneOpen(t)

	late := &watched{Service: early.Service, failAfter: wideRowCells - 1}
	_, err := serve(t, late).try(get, "/t/wide", "")
	require.Error(t, err)
	late.awaitNoneOpen(t)
}

func TestBatchesAreBoundedInSize(t *testing.T) {
	svc, cells := withWideRow(t)
	c := serve(t, svc)
	scanner := c.openScanner("")
	first, second := c.want(200, get, scanner, ""), c.want(200, get, scanner, "")
	require.InDelta(t, maxBatchSize, len(first.body), 2000)
	require.Equal(t, cells, append(first.cells(t), second.cells(t)...))
	c.want(204, get, scanner, "")
	require.Zero(t, svc.open.Load(), "a finished scanner holds nothing")
}

func TestClientsShareAScanner(t *testing.T) {
	svc, cells := withWideRow(t)
	c := serve(t, svc)
	scanner := c.openScanner(`{"batch":100}`)
	var wg sync.WaitGroup
	batches := make([]answer, wideRowCells/100)
	for i := range batches {
		wg.Go(func() {
			var err error
			batches[i], err = c.try(get, scanner, "")
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	got := map[string]bool{}
	for _, batch := range batches {
		for _, cell := range batch.cells(t) {
			got[cell] = true
		}
	}
	require.Len(t, got, len(cells))
}

func TestFamiliesAddedAtOnceAreAllKept(t *testing.T) {
	svc := newService(t)
	var wg sync.WaitGroup
	for i := range 8 {
		c := serve(t, svc)
		wg.Go(func() {
			a, err := c.try(post, "/new/schema", fmt.Sprintf(`{"ColumnSchema":[{"name":"f%d"}]}`, i))
			assert.NoError(t, err)
			assert.Contains(t, []int{200, 201}, a.status, a.body)
		})
	}
	wg.Wait()
	about, err := svc.Describe(t.Context(), "new")
	require.NoError(t, err)
	require.Len(t, about.Schema.Families, 8)
}

func TestIdleScannersExpire(t *testing.T) {
	svc := &watched{Service: newService(t)}
	c := serve(t, svc)
	c.gateway.scanners = newScanners(time.Millisecond)
	scanner := c.openScanner("")
	svc.awaitNoneOpen(t)
	require.Contains(t, c.want(410, get, scanner, "").body, "expired")
	c.want(404, get, strings.Replace(scanner, "/t/", "/own/", 1), "")
}

func TestOpenScannersAreLimited(t *testing.T) {
	svc := &watched{Service: newService(t)}
	c := serve(t, svc)
	var last string
	for range maxScanners {
		last = c.openScanner("")
	}
	require.Regexp(t, `^/t/scanner/\w+$`, last)
	require.Contains(t, c.want(503, put, "/t/scanner", "").body, "1000 scanners")
	c.want(200, del, last, "")
	c.openScanner("")
	c.gateway.Close()
	c.want(503, put, "/t/scanner", "")
	require.Zero(t, svc.open.Load())
}

func TestWritesAreLimited(t *testing.T) {
	c := serve(t, newService(t))
	cellSet := func(rows int) string {
		row := encode(`{"key":<r>,"Cell":[{"column":<f:q>,"timestamp":1,"$":""}]}`)
		return `{"Row":[` + strings.Repeat(row+",", rows-1) + row + `]}`
	}
	require.Contains(t, c.want(413, put, "/t/r", cellSet(maxCells+1)).body, "100000 cells")
	c.want(413, put, "/t/r", "["+strings.Repeat("0,", 8*maxCells)+"0]")
	c.want(413, put, "/t/scanner", strings.Repeat(" ", maxModelBody+1))
	c.want(404, get, "/t/r", "")
	c.want(200, put, "/t/r", "\ufeff"+cellSet(maxCells)+"\r\n")
}

func TestSchemaSurvivesARoundTrip(t *testing.T) {
	svc := newService(t)
	note := map[string]string{"owner": "ops"}
	require.NoError(t, svc.CreateTable(t.Context(), colstore.TableSchema{
		Name: "u", SplitPrefix: 1, Metadata: note,
		Families: []colstore.FamilySchema{{Name: "f", Versions: 4, TTL: time.Hour, TimeWindows: true, Metadata: note}},
	}))
	before, err := svc.Describe(t.Context(), "u")
	require.NoError(t, err)
	c := serve(t, svc)
	c.want(201, put, "/u/schema", c.want(200, get, "/u/schema", "").body)
	after, err := svc.Describe(t.Context(), "u")
	require.NoError(t, err)
	require.Equal(t, before.Schema, after.Schema)
}

func TestDisabledTable(t *testing.T) {
	svc := newService(t)
	require.NoError(t, svc.Do(t.Context(), "t", service.Disable))
	c := serve(t, svc)
	require.Contains(t, c.want(503, get, "/t/r", "").body, "disabled")
	c.want(200, get, "/t/exists", "")
	c.want(200, del, "/t/schema", "")
	c.want(404, get, "/t/exists", "")
}

func BenchmarkGateway(b *testing.B) {
	c := serve(b, newService(b))
	var rows []string
	for i := range 1000 {
		rows = append(rows, encode(fmt.Sprintf(`{"key":<row%04d>,"Cell":[{"column":<f:q>,"timestamp":1,"$":<%0100d>}]}`, i, i)))
	}
	cellSet := `{"Row":[` + strings.Join(rows, ",") + `]}`
	c.want(200, put, "/t/x", cellSet)
	run := func(name, method, path, body string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.want(200, method, path, body, "Accept-Encoding: identity")
			}
		})
	}
	run("get", get, "/t/row0500", "")
	run("scan1000", get, "/t/*", "")
	run("put1000", put, "/t/x", cellSet)
}
