package ingest

import (
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/tsdb"
)

// StatusOf returns the HTTP status of a request that is refused whole.
func StatusOf(reason tsdb.Reason) int {
	switch reason {
	case ReasonTooLarge:
		return fasthttp.StatusRequestEntityTooLarge
	case ReasonMediaType:
		return fasthttp.StatusUnsupportedMediaType
	}
	return fasthttp.StatusBadRequest
}

// RefuseRequest turns a whole request away, in plain text, and counts it as one refusal.
func (r *Refusals) RefuseRequest(rc *fasthttp.RequestCtx, door string, err error) {
	refusal := RefusalOf(err)
	r.Record(door, Tally{{refusal.Reason, 1, Excerpt([]byte(refusal.Detail)), "a request from " + rc.RemoteIP().String()}})
	rc.Error(refusal.Detail+"\n", StatusOf(refusal.Reason))
}

// FailRequest answers, in plain text, a request that a fault kept from being stored.
// Its refusals are left for the retry to count.
func FailRequest(rc *fasthttp.RequestCtx, err error) {
	rc.Error(fmt.Sprintf("cannot store the samples now: %v\n", err), fasthttp.StatusServiceUnavailable)
	RetryLater(rc)
}

// RetryLater sets the status and header which make a sender keep its data and
// send it again.
func RetryLater(rc *fasthttp.RequestCtx) {
	rc.SetStatusCode(fasthttp.StatusServiceUnavailable)
	rc.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
}
