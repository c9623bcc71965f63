package server

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/internal/activity"
	"github.com/halitedb/halite/tsdb"
)

const (
	// frameDelay gives every node the time to record a frame before it is shown.
	frameDelay = 500 * time.Millisecond
	// regionJSONSize is about the size of one region in a frame, in bytes.
	regionJSONSize = 100

	maxRefusals = 100

	// A series is new if it has samples within churnRecent, and none for churnBaseline before.
	churnRecent, churnBaseline = time.Hour, 24 * time.Hour
	churnTop                   = 50
)

// activityRoutes show what all nodes have been doing lately.
func (s *server) activityRoutes(refusals *ingest.Refusals) []httpkit.Route {
	return []httpkit.Route{
		{Methods: get, Path: "/api/admin/heatmap", Access: httpkit.Operate, Handler: s.heatMapHandler()},
		{Methods: get, Path: "/api/status/refusals", Access: httpkit.Read, Handler: s.refusalsHandler(refusals)},
		{Methods: get, Path: "/api/status/churn", Access: httpkit.Read, Handler: s.churnHandler()},
	}
}

func (s *server) recordActivity(now time.Time) {
	var owner string
	if s.node != nil {
		owner = s.node.Run().Name
	}
	s.history.Record(now, s.store.Regions(), owner)
	s.churn.Record(now, s.db.Stats().SeriesCreated)
}

// name is the address by which others know this node.
func (s *server) name() string {
	if s.cluster != nil {
		return s.cluster.address
	}
	return s.address
}

func (s *server) heatMapHandler() httpkit.Handler {
	type question struct {
		Table        string
		Since, Until int64
	}
	gather := newGatherer(s.node, "server.frames", func(q question) []activity.Frame {
		return s.history.Frames(q.Table, q.Since, q.Until, s.name())
	})
	return func(rc *fasthttp.RequestCtx) {
		parameter := func(name, otherwise string) string { return cmp.Or(string(rc.QueryArgs().Peek(name)), otherwise) }
		since, err := strconv.ParseInt(parameter("since", "0"), 10, 64)
		if err != nil {
			httpkit.RefuseInText(rc, fasthttp.StatusBadRequest, "since must be a whole number of milliseconds since 1970")
			return
		}
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		tables, err := s.stack.guarded.Tables(ctx)
		if err != nil {
			fail(rc, "list the tables", err)
			return
		}
		table := parameter("table", tsdb.TableName)
		frames, missing := gather(ctx, question{table, since, time.Now().Add(-frameDelay).UnixMilli()})
		size := 0
		for _, f := range frames {
			size += len(f.Regions) * regionJSONSize
		}
		answer := map[string]any{"tables": tables, "table": table, "frames": activity.MergeFrames(frames), "missing": missing}
		httpkit.RespondJSON(rc, size, answer)
	}
}

type refusalJSON struct {
	Time   int64       `json:"time"`
	Node   string      `json:"node"`
	Door   string      `json:"door"`
	Reason tsdb.Reason `json:"reason"`
	Series string      `json:"series"` // the first of those refused, as it was sent
	Detail string      `json:"detail"`
	Count  int         `json:"count"`
}

func (s *server) refusalsHandler(refusals *ingest.Refusals) httpkit.Handler {
	gather := newGatherer(s.node, "server.refusals", func(struct{}) (recent []refusalJSON) {
		for _, in := range slices.Backward(refusals.Recent()) {
			recent = append(recent, refusalJSON{in.Time.UnixMilli(), s.name(), in.Door, in.Reason, in.Example, in.Detail, in.Count})
		}
		return recent
	})
	return func(rc *fasthttp.RequestCtx) {
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		all, missing := gather(ctx, struct{}{})
		slices.SortStableFunc(all, func(a, b refusalJSON) int { return cmp.Compare(b.Time, a.Time) })
		latest := append([]refusalJSON{}, all[:min(len(all), maxRefusals)]...)
		httpkit.RespondJSON(rc, 0, map[string]any{"refusals": latest, "missing": missing})
	}
}

func (s *server) churnHandler() httpkit.Handler {
	gather := newGatherer(s.node, "server.churn", func(struct{}) []activity.Minute { return s.churn.Minutes() })
	counting := semaphore.NewWeighted(1) // a count reads a day of the index
	return func(rc *fasthttp.RequestCtx) {
		ctx, cancel := httpkit.ContextWithTimeout(rc, s.opts.QueryTimeout)
		defer cancel()
		if err := counting.Acquire(ctx, 1); err != nil {
			httpkit.RefuseInText(rc, fasthttp.StatusServiceUnavailable, "other requests are counting series")
			return
		}
		defer counting.Release(1)
		now := time.Now()
		since := now.Add(-churnRecent)
		churn, err := s.db.Churn(ctx, column.Span{From: since.Add(-churnBaseline).UnixMilli(), To: now.UnixMilli()}, since.UnixMilli(), churnTop)
		if err != nil {
			fail(rc, "count new series", err)
			return
		}
		metrics := []map[string]any{}
		for _, m := range churn.Metrics {
			metrics = append(metrics, map[string]any{"name": m.Name, "created": m.New, "total": m.Total})
		}
		minutes, missing := gather(ctx, struct{}{})
		httpkit.RespondJSON(rc, 0, map[string]any{"created": activity.MergeMinutes(minutes), "missing": missing, "since": churn.Since, "metrics": metrics})
	}
}
