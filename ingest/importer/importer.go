// Package importer stores what is posted in the format of package dump, or in
// OpenTSDB's text format.
//
// Invariants:
//   - Whatever a report counts as stored is durable.
//   - A line that cannot be decoded stores nothing; on any other, samples are
//     judged singly. Neither costs another line.
//   - Storing a request twice changes nothing.
package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

// Path is where exports are posted.
const Path = "/api/import"

// MaxListed is the most bad lines that a [Report] describes.
const MaxListed = 10_000

const door = "import"

// maxPending is the size in bytes at which a request commits what it has so far.
const maxPending = 16 << 20

// Report is the answer to a request: with status 200, or 400 if it has bad lines.
type Report struct {
	Stored   dump.Totals `json:"stored"`
	BadLines int         `json:"bad_lines"`
	Errors   []LineError `json:"errors,omitempty"`
}

// LineError says why a line, counted from 1, was refused in whole or in part.
type LineError struct {
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// A Receiver stores the exports that are posted to it.
type Receiver struct {
	db       *tsdb.DB
	refusals *ingest.Refusals
}

// New returns a Receiver that writes to db.
func New(db *tsdb.DB, refusals *ingest.Refusals) *Receiver {
	return &Receiver{db: db, refusals: refusals}
}

// Routes returns the Receiver's endpoint.
func (r *Receiver) Routes() []httpkit.Route {
	return []httpkit.Route{{Methods: []string{fasthttp.MethodPost}, Path: Path, Access: httpkit.Write, Handler: r.receive}}
}

// scratch is the memory that a request takes.
type scratch struct {
	body    []byte
	decoder dump.Decoder
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (r *Receiver) receive(rc *fasthttp.RequestCtx) {
	s := scratches.Get().(*scratch)
	defer func() {
		if s.body = ingest.Recycle(s.body); s.body != nil {
			scratches.Put(s)
		}
	}()
	body, err := httpkit.Body(rc, &s.body, ingest.MaxBodySize)
	if errors.Is(err, httpkit.ErrBusy) {
		return // nothing is refused, since it will be sent again
	} else if err != nil {
		if errors.Is(err, httpkit.ErrTooLarge) {
			err = fmt.Errorf("%w; halite import takes files of any size", err)
		}
		r.refusals.RefuseRequest(rc, door, err)
		return
	}
	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	var a account
	body = bytes.TrimPrefix(body, []byte(ingest.ByteOrderMark))
	if bytes.HasPrefix(rc.Request.Header.ContentType(), []byte(TextContentType)) {
		err = storeText(ctx, r.db, body, &a)
	} else {
		err = storeExport(ctx, r.db, body, &s.decoder, &a)
	}
	if err != nil {
		ingest.FailRequest(rc, err)
		return
	}
	if a.report.BadLines > 0 {
		r.refusals.Record(door, a.tally)
		rc.SetStatusCode(fasthttp.StatusBadRequest)
	}
	rc.SetContentType("application/json")
	_ = json.NewEncoder(rc).Encode(a.report) // it writes to memory
}
