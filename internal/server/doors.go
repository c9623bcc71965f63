package server

import (
	"context"
	"net"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/rest"
	"github.com/halitedb/halite/dashboards"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/telnet"
	"github.com/halitedb/halite/query/opentsdb/info"
)

// doors are the ways in and out of an open database.
type doors struct {
	routes  []httpkit.Route
	http    httpkit.Handler
	telnet  *telnet.Server
	metrics prometheus.Gatherer

	rest      *rest.Gateway
	serveREST httpkit.Handler
}

func (s *server) newDoors() doors {
	metrics := newMetrics(s.store, s.db)
	metrics.registry.MustRegister(s.limitMetrics(s.admission))
	if s.node != nil {
		metrics.registry.MustRegister(prometheus.CollectorFunc(s.clusterMetrics))
	}
	about := info.New(info.Options{Config: s.openTSDBConfig(), Metrics: metrics.registry, DropCaches: s.dropCaches})
	refusals := ingest.NewRefusals(metrics.registry, s.opts.Logger)
	ingestRoutes, telnetServer := s.ingestDoors(metrics.registry, refusals, about)
	routes := slices.Concat(
		ingestRoutes,
		s.queries,
		about.Routes(),
		remote.Routes(s.stack.guarded),
		s.adminRoutes(),
		s.activityRoutes(refusals),
		dashboards.PageRoutes(),
		dashboards.NewStore(s.stack.own).Routes(),
		s.users.Routes(s.opts.Logger),
		metrics.routes(),
	)
	for i := range routes {
		gate := s.gate
		if path := routes[i].Path; path == metricsPath || path == clusterPath { // what an operator needs in an outage
			gate = gate.LastKnown()
		}
		routes[i].Handler = s.admit(gate, routes[i].Access, opentsdbkit.Refuse, routes[i].Handler)
		routes[i].Handler = metrics.observe(routes[i])
	}
	gateway := rest.New(s.stack.guarded, rest.Options{Version: info.Version(), Logger: s.opts.Logger})
	return doors{
		routes: routes, http: httpkit.NewRouterWith(routes, opentsdbkit.Refuse).Handler, telnet: telnetServer, metrics: metrics.registry,
		rest: gateway, serveREST: s.admit(s.gate, httpkit.Identified, httpkit.RefuseInText, gateway.ServeHTTP),
	}
}

func (s *server) serveHTTP(rc *fasthttp.RequestCtx) {
	switch {
	case s.isOpen():
		s.doors.http(rc)
	case string(rc.Path()) == healthyPath:
		healthy(rc)
	default:
		refuseStarting(rc, opentsdbkit.Refuse)
	}
}

func refuseStarting(rc *fasthttp.RequestCtx, refuse httpkit.Refuser) {
	refuse(rc, fasthttp.StatusServiceUnavailable, "Halite is starting.")
	ingest.RetryLater(rc)
}

// serveTelnet makes an early client wait, since telnet cannot ask it to retry.
func (s *server) serveTelnet(ctx context.Context, conn net.Conn, head []byte) {
	if s.awaitOpen(ctx) {
		s.doors.telnet.ServeConn(ctx, conn, head)
	}
}

// awaitOpen is true if the server has opened, even if ctx has ended too: what was
// read must then still be stored.
func (s *server) awaitOpen(ctx context.Context) bool {
	select {
	case <-s.opened:
	case <-ctx.Done():
	}
	return s.isOpen()
}
