package server

import (
	"context"
	"net"
	"slices"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"

	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/importer"
	"github.com/halitedb/halite/ingest/put"
	"github.com/halitedb/halite/ingest/remotewrite"
	"github.com/halitedb/halite/ingest/telnet"
	"github.com/halitedb/halite/query/export"
	"github.com/halitedb/halite/query/opentsdb"
	"github.com/halitedb/halite/query/opentsdb/info"
	"github.com/halitedb/halite/query/promadmin"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/query/remoteread"
)

// doors are the ways in and out of an open database.
type doors struct {
	http   httpkit.Handler
	telnet *telnet.Server
}

func (s *server) newDoors() doors {
	metrics := newMetrics(s.store, s.db)
	refusals := ingest.NewRefusals(metrics.registry, s.opts.Logger)
	about := info.New(info.Options{Config: s.openTSDBConfig(), Metrics: metrics.registry, DropCaches: s.dropCaches})
	queryMemory, turns := divideQueryMemory(s.opts.Memory)
	heavy := semaphore.NewWeighted(turns)
	routes := slices.Concat(
		remotewrite.New(s.db, refusals, remotewrite.Options{
			ReplicaLabel: s.opts.HAReplicaLabel, ClusterLabel: s.opts.HAClusterLabel, FailoverAfter: s.opts.HAFailoverTimeout,
			Store: s.store, Logger: s.opts.Logger, Metrics: metrics.registry,
		}).Routes(),
		put.New(s.db, refusals).Routes(),
		promapi.New(s.db, promapi.Options{Memory: queryMemory, Turns: heavy, Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger}).Routes(),
		opentsdb.New(s.db, opentsdb.Options{
			Memory: queryMemory, Turns: heavy, AllowDelete: s.opts.AllowDelete, Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger,
		}).Routes(),
		about.Routes(),
		importer.New(s.db, refusals).Routes(),
		export.New(s.db).Routes(),
		remoteread.New(s.db, remoteread.Options{Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger}).Routes(),
		promadmin.New(s.db, promadmin.Options{AllowDelete: s.opts.AllowDelete, Logger: s.opts.Logger}).Routes(),
		remote.Routes(s.tables),
		s.adminRoutes(),
		metrics.routes(),
	)
	for i := range routes {
		routes[i].Handler = metrics.observe(routes[i])
	}
	return doors{
		http:   httpkit.NewRouterWith(routes, opentsdbkit.Refuse).Handler,
		telnet: telnet.New(s.db, refusals, telnet.Options{Version: about.VersionLines(), Stats: about.StatsLines, DropCaches: s.dropCaches}),
	}
}

// divideQueryMemory returns the bytes that one heavy query may take, and how
// many of them fit in the queries' share of memory.
func divideQueryMemory(memory int64) (each, turns int64) {
	share := memory / 100 * queryPercent
	each = min(share, promapi.FullMemory)
	return each, share / each
}

func (s *server) serveHTTP(rc *fasthttp.RequestCtx) {
	select {
	case <-s.opened:
		s.doors.http(rc)
	default:
		if string(rc.Path()) == healthyPath {
			rc.SetBodyString(healthyText)
			return
		}
		opentsdbkit.Refuse(rc, fasthttp.StatusServiceUnavailable, "Halite is starting.")
		ingest.RetryLater(rc)
	}
}

// serveTelnet makes an early client wait, since telnet cannot ask it to retry.
func (s *server) serveTelnet(ctx context.Context, conn net.Conn, head []byte) {
	select {
	case <-s.opened:
	case <-ctx.Done():
	}
	// When both have happened, what was read must still be stored.
	select {
	case <-s.opened:
		s.doors.telnet.ServeConn(ctx, conn, head)
	default:
	}
}
