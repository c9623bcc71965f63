// Package remotewrite receives Prometheus's remote write 1.0.
//
// Invariants:
//   - 204 means that every sample of the request is durable.
//   - Bad data gets a 4xx, never a 5xx, which the sender would repeat for ever.
//     The good samples of a well-formed message are durable even then.
//   - A message that is not well formed stores nothing.
//   - Storing a request twice changes nothing.
package remotewrite

import (
	"fmt"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

const door = "remote_write"

// Defaults of [Options].
const (
	DefaultClusterLabel  = "cluster"
	DefaultFailoverAfter = 30 * time.Second
)

// Options configures a Receiver. With the zero value, every sender is stored.
type Options struct {
	// ReplicaLabel, if set, is the label in which the scrapers of an HA pair differ.
	ReplicaLabel string
	// ClusterLabel is the label that names a pair.
	ClusterLabel string
	// FailoverAfter is how long the elected replica may be silent.
	FailoverAfter time.Duration
	Now           func() time.Time
}

// A Receiver stores the samples that are posted to it.
type Receiver struct {
	db       *tsdb.DB
	refusals *ingest.Refusals
}

// New returns a Receiver that writes to db.
func New(db *tsdb.DB, refusals *ingest.Refusals, _ Options) *Receiver {
	return &Receiver{db: db, refusals: refusals}
}

// Routes returns the Receiver's endpoint.
func (r *Receiver) Routes() []httpkit.Route {
	return []httpkit.Route{
		{Methods: []string{fasthttp.MethodPost}, Path: "/api/v1/write", Access: httpkit.Write, Handler: r.write},
	}
}

func (r *Receiver) write(rc *fasthttp.RequestCtx) {
	if err := checkHeaders(&rc.Request.Header); err != nil {
		r.refuse(rc, err)
		return
	}
	appender := r.db.Appender()
	defer appender.Close()
	w, err := decodeBody(appender, rc.PostBody())
	if err != nil {
		r.refuse(rc, err)
		return
	}

	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	if err := appender.Commit(ctx); err != nil {
		// Refusals are left for the retry to count.
		rc.Error(fmt.Sprintf("cannot store the samples now: %v\n", err), fasthttp.StatusServiceUnavailable)
		ingest.RetryLater(rc)
		return
	}
	if len(w.tally) == 0 {
		rc.SetStatusCode(fasthttp.StatusNoContent)
		return
	}
	r.refusals.Record(door, w.tally)
	rc.Error(fmt.Sprintf("stored %d, refused %d\n%s\n", w.stored, w.tally.Count(), w.tally.Explain()), fasthttp.StatusBadRequest)
}

// scratch is the memory that decoding a request takes. It is given back before
// the commit, so that requests waiting for the disk hold none.
type scratch struct {
	message []byte
	decoder decoderV1
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// decodeBody appends what a compressed message holds.
func decodeBody(appender *tsdb.Appender, body []byte) (_ writer, err error) {
	s := scratches.Get().(*scratch)
	defer func() {
		*s = scratch{message: ingest.Recycle(s.message)}
		scratches.Put(s)
	}()
	if s.message, err = decompress(s.message, body); err != nil {
		return writer{}, err
	}
	s.decoder.appender = appender
	if err := s.decoder.decode(s.message); err != nil {
		return writer{}, fmt.Errorf("the body is not a %s: %w", messageV1, err)
	}
	return s.decoder.writer, nil
}

// refuse turns a whole request away.
func (r *Receiver) refuse(rc *fasthttp.RequestCtx, err error) {
	refusal, status := ingest.RefusalOf(err), fasthttp.StatusBadRequest
	switch refusal.Reason {
	case reasonMediaType:
		status = fasthttp.StatusUnsupportedMediaType
	case ingest.ReasonTooLarge:
		status = fasthttp.StatusRequestEntityTooLarge
	}
	r.refusals.Record(door, ingest.Tally{{
		Reason: refusal.Reason, Count: 1, Detail: refusal.Detail, Example: "a request from " + rc.RemoteIP().String(),
	}})
	rc.Error(refusal.Detail+"\n", status)
}
