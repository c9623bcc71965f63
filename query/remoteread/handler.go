// Package remoteread serves Prometheus's remote read protocol.
//
// Invariants:
//   - Samples are sent as they are stored, stale markers included, and series
//     in order of their labels. A series with no sample in range is left out.
//   - A streamed answer holds the label sets of its queries, and about a week of
//     one series' samples, however long its time range is.
//   - A read stops when its client leaves.
package remoteread

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

const (
	defaultTimeout = 2 * time.Minute
	// defaultMaxBytes has room for the 50 million samples that Prometheus allows.
	defaultMaxBytes = 1 << 30
)

// Options configure a Handler. The zero value gives the defaults.
type Options struct {
	// Timeout bounds the work before an answer begins. A stream then lasts as
	// long as its client reads.
	Timeout time.Duration
	// MaxBytes bounds an answer that cannot be streamed, before compression.
	MaxBytes int
	// Gate, if set, admits requests and bounds their memory.
	Gate   *admission.Gate
	Logger *slog.Logger
}

// Handler answers remote read requests from a database.
type Handler struct {
	db   *tsdb.DB
	opts Options
}

// New returns the handler of db.
func New(db *tsdb.DB, opts Options) *Handler {
	opts.Timeout = cmp.Or(opts.Timeout, defaultTimeout)
	opts.MaxBytes = cmp.Or(opts.MaxBytes, defaultMaxBytes)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	return &Handler{db, opts}
}

// Routes lists the one endpoint.
func (h *Handler) Routes() []httpkit.Route {
	return []httpkit.Route{{Methods: []string{fasthttp.MethodPost}, Path: "/api/v1/read", Access: httpkit.Read, Handler: func(rc *fasthttp.RequestCtx) {
		ctx, cancel := httpkit.ContextWithTimeout(rc, h.opts.Timeout)
		defer cancel()
		if err := h.opts.Gate.Run(ctx, rc, h.opts.Timeout, func(ctx context.Context) error { return h.serve(ctx, rc) }); err != nil {
			promkit.FailInText(rc, h.opts.Logger, promkit.Internal(err))
		}
	}}}
}

func (h *Handler) serve(ctx context.Context, rc *fasthttp.RequestCtx) error {
	queries, streamed, err := decodeRequest(rc.PostBody(), allowance.Of(ctx))
	if err != nil {
		return promkit.BadData(err)
	}
	send := h.sendSamples
	if streamed {
		send = h.sendChunks
	}
	return send(ctx, rc, queries)
}

func errTooLarge(limit int) error {
	return promkit.BadData(fmt.Errorf("the answer exceeds the limit of %d bytes; ask for less, or for STREAMED_XOR_CHUNKS over HTTP/1.1", limit))
}
