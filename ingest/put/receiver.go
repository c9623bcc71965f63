// Package put serves OpenTSDB's POST /api/put.
//
// Invariants:
//   - Every point that an answer counts as a success is durable.
//   - A body that is not valid JSON stores nothing.
//   - Bad data gets a 4xx, which senders drop; a fault of ours gets a 503,
//     which they send again.
package put

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/tsdb"
)

const door = "put"

// A Receiver stores the points that are posted to it.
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
	return []httpkit.Route{
		{Methods: []string{fasthttp.MethodPost}, Path: "/api/put", Access: httpkit.Write, Handler: r.put},
	}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (r *Receiver) put(rc *fasthttp.RequestCtx) {
	timeout, err := syncTimeout(rc.QueryArgs())
	if err != nil {
		r.refuse(rc, "Invalid sync_timeout", err)
		return
	}
	buf := buffers.Get().(*[]byte)
	defer func() {
		*buf = ingest.Recycle(*buf)
		buffers.Put(buf)
	}()
	body, err := httpkit.Body(rc, buf, ingest.MaxBodySize)
	if errors.Is(err, httpkit.ErrBusy) {
		return // nothing is refused, since it will be sent again
	} else if err != nil {
		r.refuse(rc, "Unable to read the request content", err)
		return
	}

	d := &decoder{detailed: rc.QueryArgs().Has("details"), failures: []failure{}}
	d.text = bytes.TrimPrefix(body, []byte(ingest.ByteOrderMark))
	batch := point.NewBatch(r.db, tsdb.DoorJSON, d)
	if message, err := decodeBody(d, batch); err != nil {
		batch.Close()
		r.refuse(rc, message, err)
		return
	}

	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	result := outcome{accepted: batch.Accepted(), tally: d.tally, failures: d.failures, timeout: timeout}
	if result.timedOut, err = r.commit(ctx, rc, batch, timeout); err != nil {
		// Refusals are left for the retry to count.
		ingest.RetryLater(rc)
		opentsdbkit.RespondError(rc, fasthttp.StatusServiceUnavailable, "Unable to store the data points; send them again", err.Error())
		return
	}
	r.refusals.Record(door, d.tally)
	result.respond(rc)
}

// decodeBody fills batch, or says in OpenTSDB's words and then in ours why the
// whole request is refused.
func decodeBody(d *decoder, batch *point.Batch) (message string, err error) {
	switch first := d.peek(); {
	case d.at == len(d.text):
		return "Missing request content", errors.New("the body is empty")
	case first != '{' && first != '[':
		return "The JSON must start as an object or an array", fmt.Errorf("the body is %s", ingest.Excerpt(d.text))
	case !d.decode(batch):
		return "Unable to parse the given JSON", syntaxError(d.text)
	case batch.Accepted() == 0 && len(d.tally) == 0:
		return "No datapoints found in content", errors.New("the array is empty")
	}
	return "", nil
}

// syncTimeout returns how long the client will wait for storage; zero is for ever.
func syncTimeout(query *fasthttp.Args) (time.Duration, error) {
	if !query.Has("sync_timeout") {
		return 0, nil
	}
	text := query.Peek("sync_timeout")
	millis, err := strconv.ParseUint(string(text), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("sync_timeout=%s is not a number of milliseconds", ingest.Excerpt(text))
	}
	return time.Duration(millis) * time.Millisecond, nil
}

// syntaxError says what is wrong with a body that the decoder gave up on.
func syntaxError(body []byte) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(struct{})))
	if !ok {
		panic("put: the decoder refused valid JSON")
	}
	return fmt.Errorf("%w at byte %d", syntax, syntax.Offset)
}

// refuse turns a whole request away.
func (r *Receiver) refuse(rc *fasthttp.RequestCtx, message string, err error) {
	reason := ingest.RefusalOf(err).Reason
	r.refusals.Record(door, ingest.Tally{{Reason: reason, Count: 1, Detail: message, Example: err.Error()}})
	opentsdbkit.RespondError(rc, ingest.StatusOf(reason), message, err.Error())
}

// commit stores and closes batch. A sync cannot be called off, so a commit that
// outlasts the timeout goes on without the request.
func (r *Receiver) commit(ctx context.Context, rc *fasthttp.RequestCtx, batch *point.Batch, timeout time.Duration) (timedOut bool, err error) {
	run := func() error {
		defer batch.Close()
		return batch.Commit(ctx)
	}
	if timeout == 0 {
		return false, run()
	}
	done, memory := make(chan error, 1), httpkit.Detach(rc)
	go func() {
		defer memory.Release()
		done <- r.refusals.Guard(door, run)
	}()
	select {
	case err := <-done:
		return false, err
	case <-time.After(timeout):
		return true, nil
	}
}
