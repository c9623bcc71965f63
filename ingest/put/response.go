package put

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/ingest"
)

// maxFailures bounds the refused points that a detailed answer lists. The list
// can otherwise be many times the size of the request.
const maxFailures = 10_000

// An outcome is what became of the points of a request.
type outcome struct {
	accepted int
	tally    ingest.Tally
	failures []failure
	timeout  time.Duration // zero if the client set none
	timedOut bool          // the accepted points may or may not be stored
}

// respond answers in the form that the request asks for.
func (o *outcome) respond(rc *fasthttp.RequestCtx) {
	result, details := summary{Success: o.accepted, Failed: o.tally.Count()}, o.tally.Explain()
	if o.timedOut {
		result.Success, result.Timeouts = 0, &o.accepted
		details = fmt.Sprintf("%d not known to be stored within %v\n%s", o.accepted, o.timeout, details)
	} else if o.timeout > 0 {
		result.Timeouts = new(0)
	}
	status := fasthttp.StatusOK
	if result.Failed > 0 || o.timedOut {
		status = fasthttp.StatusBadRequest
	}

	switch query := rc.QueryArgs(); {
	case query.Has("details"):
		result.Errors = o.failures
		opentsdbkit.Respond(rc, status, result)
	case query.Has("summary"):
		opentsdbkit.Respond(rc, status, result)
	case status == fasthttp.StatusOK:
		rc.SetStatusCode(fasthttp.StatusNoContent)
	default:
		opentsdbkit.RespondError(rc, status, "One or more data points had errors", details)
	}
}

// A summary is the answer to a request with ?summary or ?details.
type summary struct {
	Success  int       `json:"success"`
	Failed   int       `json:"failed"`
	Timeouts *int      `json:"timeouts,omitzero"`
	Errors   []failure `json:"errors,omitzero"`
}

type failure struct {
	Datapoint datapoint `json:"datapoint"`
	Error     string    `json:"error"`
}

// A datapoint is a refused point, shown to its sender.
type datapoint struct {
	Metric    string          `json:"metric"`
	Timestamp json.RawMessage `json:"timestamp"`
	Value     string          `json:"value"`
	Tags      json.RawMessage `json:"tags"`
}

// echo returns the datapoint for a value that is valid JSON.
func echo(source []byte) datapoint {
	var f fields
	if s := (scanner{text: source}); s.peek() == '{' {
		s.fields(&f)
	}
	return datapoint{string(textOf(f.metric)), f.timestamp, string(textOf(f.value)), f.tags}
}
