// Package export streams stored data out in the format of package dump.
//
// Invariants:
//   - The same data gives the same bytes, in whatever order it was written.
//   - Only an export that is whole has an end line.
//   - Memory does not grow with the length of a series or of the time range.
package export

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

// Path is where exports are served. Its parameters are match[], start_ms and end_ms.
const Path = "/api/export"

// stallTimeout is how long a client may take no data.
const stallTimeout = 10 * time.Minute

// maxExports bounds those that run at once. They take no turn among the queries,
// which one that lasts for hours would keep waiting.
const maxExports = 2

// API serves exports of a database.
type API struct {
	db      *tsdb.DB
	running *semaphore.Weighted
}

// New returns an API that reads db.
func New(db *tsdb.DB) *API { return &API{db, semaphore.NewWeighted(maxExports)} }

// Routes returns the API's endpoint.
func (a *API) Routes() []httpkit.Route {
	return []httpkit.Route{{Methods: []string{fasthttp.MethodGet}, Path: Path, Access: httpkit.Read, Handler: a.serve}}
}

func (a *API) serve(rc *fasthttp.RequestCtx) {
	if !rc.Request.Header.IsHTTP11() {
		// Without chunks, the whole export would be held in memory.
		rc.Error("an export is streamed, which needs HTTP/1.1; if there is a proxy, make it use that\n", fasthttp.StatusHTTPVersionNotSupported)
		return
	}
	wanted, err := parseRequest(rc.QueryArgs())
	if err != nil {
		rc.Error(err.Error()+"\n", fasthttp.StatusBadRequest)
		return
	}
	// The status goes out first. A later failure can only cut the stream short.
	if err := a.checkAvailable(rc); tsdb.IsUnavailable(err) {
		rc.Error(err.Error()+"\n", fasthttp.StatusServiceUnavailable)
		return
	}
	if !a.running.TryAcquire(1) {
		rc.Error(fmt.Sprintf("%d exports are running already; try again when one has finished\n", maxExports), fasthttp.StatusServiceUnavailable)
		return
	}
	conn := rc.Conn()
	ctx, cancel := httpkit.Context(rc)
	httpkit.Respond(rc, dump.ContentType, math.MaxInt, func(w *bufio.Writer) error {
		defer a.running.Release(1)
		defer cancel()
		out := dump.NewWriter(&patientWriter{Writer: w, conn: conn})
		out.Header()
		if err := newWalk(a.db, wanted, out).run(ctx); err != nil {
			return err
		}
		out.End()
		return out.Err()
	})
}

// checkAvailable asks every bucket, and the keeper of metadata, for nothing.
func (a *API) checkAvailable(rc *fasthttp.RequestCtx) error {
	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	if _, err := a.db.Select(ctx, column.NoTime()); err != nil {
		return err
	}
	_, err := a.db.Metadata(ctx, "up")
	return err
}

// selection is what to export.
type selection struct {
	span      column.Span
	selectors [][]*labels.Matcher // a union; none means everything
}

func parseRequest(args *fasthttp.Args) (s selection, err error) {
	s.span = column.AllTime()
	var complexity promkit.Complexity
	for name, value := range args.All() {
		switch string(name) {
		case "match[]":
			var matchers []*labels.Matcher
			matchers, err = complexity.ParseSelector(string(value))
			s.selectors = append(s.selectors, matchers)
		case "start_ms":
			s.span.From, err = strconv.ParseInt(string(value), 10, 64)
		case "end_ms":
			s.span.To, err = strconv.ParseInt(string(value), 10, 64)
		default: // ignoring it would export more than was meant
			return s, fmt.Errorf("unknown parameter %q: there are match[], start_ms and end_ms", name)
		}
		if err != nil {
			return s, fmt.Errorf("invalid %s %.200q: %w", name, value, err)
		}
	}
	if s.span.IsEmpty() {
		return s, fmt.Errorf("the end, %d, is before the start, %d", s.span.To, s.span.From)
	}
	return s, nil
}

// patientWriter lifts the server's time limit on an answer while data flows.
type patientWriter struct {
	io.Writer
	conn    net.Conn
	renewed time.Time
}

func (w *patientWriter) Write(p []byte) (int, error) {
	if time.Since(w.renewed) > time.Second {
		w.renewed = time.Now()
		if err := w.conn.SetWriteDeadline(w.renewed.Add(stallTimeout)); err != nil {
			return 0, err
		}
	}
	return w.Writer.Write(p)
}
