// Package remotewrite receives Prometheus's remote write, 1.0 and 2.0.
//
// Invariants:
//   - A 2xx means that all of the request is durable, save what an HA replica
//     sent as a standby, or for a time before its term that the series has passed.
//   - Bad data gets a 4xx, never a 5xx, which the sender would repeat for ever.
//     The good samples of a well-formed message are durable even then.
//   - A message that is not well formed stores nothing.
//   - Storing a request twice changes nothing.
package remotewrite

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/remotewrite/internal/election"
	"github.com/halitedb/halite/tsdb"
)

const (
	door = "remote_write"
	path = "/api/v1/write"
)

// A Receiver stores the samples that are posted to it.
type Receiver struct {
	db       *tsdb.DB
	refusals *ingest.Refusals
	opts     Options

	// These are nil without HA.
	elections  *election.Elections
	duplicates prometheus.Counter
}

// New returns a Receiver that writes to db.
func New(db *tsdb.DB, refusals *ingest.Refusals, opts Options) *Receiver {
	opts = opts.withDefaults()
	r := &Receiver{db: db, refusals: refusals, opts: opts}
	if opts.ReplicaLabel == "" {
		return r
	}
	if opts.Tables == nil {
		panic("remotewrite: ReplicaLabel requires Tables")
	}
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(opts.Metrics).NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	r.duplicates = counter("halite_ha_duplicates_total", "Samples and exemplars that were dropped because another HA replica covers their time.")
	r.elections = election.New(election.Options{
		Tables: opts.Tables, Shared: opts.Shared, FailoverAfter: opts.FailoverAfter, Now: opts.Now, Logger: opts.Logger,
		Failovers: counter("halite_ha_failovers_total", "Times that an HA replica took over from a silent one."),
	})
	return r
}

// Routes returns the Receiver's endpoint.
func (r *Receiver) Routes() []httpkit.Route {
	return []httpkit.Route{{Methods: []string{fasthttp.MethodPost, fasthttp.MethodGet}, Path: path, Access: httpkit.Write, Handler: r.serve}}
}

func (r *Receiver) serve(rc *fasthttp.RequestCtx) {
	switch {
	case rc.QueryArgs().Has("get_vm_proto_version") && len(rc.PostBody()) == 0:
		rc.SetBodyString("1") // an older vmagent asks whether it may send zstd
		return
	case !rc.IsPost():
		rc.Error("remote write takes POST\n", fasthttp.StatusMethodNotAllowed)
		rc.Response.Header.Set(fasthttp.HeaderAllow, fasthttp.MethodPost)
		return
	}
	v, err := negotiate(&rc.Request.Header)
	if err != nil {
		r.refusals.RefuseRequest(rc, door, err)
		return
	}
	if written := r.write(rc, v); v.reportsWritten {
		rc.Response.Header.Set("X-Prometheus-Remote-Write-Samples-Written", strconv.Itoa(written.samples))
		rc.Response.Header.Set("X-Prometheus-Remote-Write-Histograms-Written", strconv.Itoa(written.histograms))
		rc.Response.Header.Set("X-Prometheus-Remote-Write-Exemplars-Written", strconv.Itoa(written.exemplars))
	}
}

// write stores a request and sets the answer's status and body.
func (r *Receiver) write(rc *fasthttp.RequestCtx, v *version) counts {
	for _, room := range roomsFor(v, rc.PostBody()) {
		if written, fits := r.writeWithin(rc, v, room); fits {
			return written
		}
	}
	panic("remotewrite: a request does not fit in the full room")
}

// writeWithin is write, but does nothing if the request does not fit in room.
func (r *Receiver) writeWithin(rc *fasthttp.RequestCtx, v *version, room room) (written counts, fits bool) {
	if httpkit.Reserve(rc, room.message+room.samples) != nil {
		return counts{}, true
	}
	appender := r.db.Appender()
	defer appender.Close()
	ha := r.newPoll()
	defer ha.close()
	a, err := decodeBody(v, appender, ha, rc.PostBody(), room)
	if errors.Is(err, errNoRoom) {
		return counts{}, false
	}
	if err != nil {
		r.refusals.RefuseRequest(rc, door, err)
		return counts{}, true
	}

	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	if ha != nil {
		err = ha.settle(ctx)
	}
	if err == nil {
		err = appender.Commit(ctx)
	}
	if err != nil {
		ingest.FailRequest(rc, err)
		return counts{}, true
	}
	if a.duplicates > 0 {
		r.duplicates.Add(float64(a.duplicates))
	}
	switch stored := a.written.total() - a.duplicates; {
	case len(a.tally) > 0:
		r.refusals.Record(door, a.tally)
		rc.Error(fmt.Sprintf("stored %d, refused %d\n%s\n", stored, a.tally.Count(), a.tally.Explain()), fasthttp.StatusBadRequest)
	case stored == 0 && a.duplicates > 0:
		rc.SetStatusCode(fasthttp.StatusAccepted)
	default:
		rc.SetStatusCode(fasthttp.StatusNoContent)
	}
	return a.written, true
}

// newPoll returns nil without HA.
func (r *Receiver) newPoll() *poll {
	if r.elections == nil {
		return nil
	}
	return &poll{clusterLabel: r.opts.ClusterLabel, replicaLabel: r.opts.ReplicaLabel, elections: r.elections}
}
