// Package rest serves a wide-column store in the protocol of HBase's REST gateway,
// as JSON or raw bytes.
//
// Invariants:
//   - A path is cut at its slashes and commas before it is decoded, so a key may hold any byte.
//   - A request is read whole before any of it is applied, and a parameter or field
//     that means nothing here is refused, never ignored.
//   - An answer takes bounded memory, however many cells it has.
//   - A scanner that has failed or expired never looks like one that has finished.
package rest

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

// Options configure a Gateway.
type Options struct {
	// Version is Halite's, for the routes that report it.
	Version string
	// Logger hears of failures that are not the client's. Default: none.
	Logger *slog.Logger
}

// Gateway answers REST requests from a Service. It is safe for concurrent use.
type Gateway struct {
	svc      service.Service
	version  string
	logger   *slog.Logger
	started  time.Time
	scanners *scanners
}

// New returns a gateway to svc, which must be closed.
func New(svc service.Service, options Options) *Gateway {
	return &Gateway{
		svc: svc, version: options.Version, logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		started: time.Now(), scanners: newScanners(scannerIdle),
	}
}

// Close ends the open scanners, and refuses new ones.
func (g *Gateway) Close() { g.scanners.Close() }

// ServeHTTP answers one request.
func (g *Gateway) ServeHTTP(rc *fasthttp.RequestCtx) {
	r := &request{rc: rc}
	r.ctx, r.release = httpkit.Context(rc)
	defer func() { r.release() }()
	rc.Response.Header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	if err := g.serve(r); err != nil {
		g.refuse(rc, err)
	}
}

func (g *Gateway) serve(r *request) (err error) {
	if r.address, err = parseAddress(string(r.rc.URI().PathOriginal())); err != nil {
		return err
	}
	var allowed []string
	for _, route := range routes[r.resource] {
		if route.method == string(r.rc.Method()) {
			if err := r.checkParameters(route.parameters); err != nil {
				return err
			}
			return route.handle(g, r)
		}
		allowed = append(allowed, route.method)
	}
	methods := strings.Join(allowed, ", ")
	r.rc.Response.Header.Set(fasthttp.HeaderAllow, methods)
	return refusal(fasthttp.StatusMethodNotAllowed, "this path takes only %s", methods)
}

type route struct {
	method     string
	handle     func(*Gateway, *request) error
	parameters []string
}

const (
	get  = fasthttp.MethodGet
	put  = fasthttp.MethodPut
	post = fasthttp.MethodPost
	del  = fasthttp.MethodDelete
)

// Of these, batchsize and nocache only tune HBase and change no answer.
var (
	readParameters  = []string{"v", "maxversions", "column", "starttime", "endtime", "filter", "cacheblocks", "batchsize", "nocache"}
	rangeParameters = append([]string{"startrow", "endrow", "limit", "reversed"}, readParameters...)
	writeParameters = []string{"check", "rr"}
	forceParameter  = []string{"force"}
)

var routes = map[resource][]route{
	tableList:      {{get, (*Gateway).listTables, nil}},
	gatewayVersion: {{get, (*Gateway).showVersion, nil}},
	clusterVersion: {{get, (*Gateway).showClusterVersion, nil}},
	clusterStatus:  {{get, (*Gateway).showStatus, nil}},
	namespaceList:  {{get, (*Gateway).listNamespaces, nil}},
	oneNamespace: {
		{get, (*Gateway).showNamespace, nil}, {post, (*Gateway).createNamespace, nil},
		{put, (*Gateway).alterNamespace, nil}, {del, (*Gateway).dropNamespace, nil},
	},
	namespaceTables: {{get, (*Gateway).listNamespaceTables, nil}},
	tableExistence:  {{get, (*Gateway).tableExists, nil}},
	tableSchema: {
		{get, (*Gateway).showSchema, nil}, {put, (*Gateway).replaceSchema, forceParameter},
		{post, (*Gateway).updateSchema, nil}, {del, (*Gateway).dropTable, nil},
	},
	tableRegions: {{get, (*Gateway).listRegions, nil}},
	multiget:     {{get, (*Gateway).getMany, append([]string{"row"}, readParameters...)}},
	newScanner:   {{put, (*Gateway).openScanner, nil}, {post, (*Gateway).openScanner, nil}},
	oneScanner:   {{get, (*Gateway).nextBatch, []string{"n", "c"}}, {del, (*Gateway).closeScanner, nil}},
	tableRows: {
		{get, (*Gateway).getRows, rangeParameters}, {put, (*Gateway).write, writeParameters},
		{post, (*Gateway).write, writeParameters}, {del, (*Gateway).delete, forceParameter},
	},
}

// Routes lists all that a gateway answers, sorted, as in "GET tableRows".
func Routes() (all []string) {
	for resource, routes := range routes {
		for _, route := range routes {
			all = append(all, route.method+" "+string(resource))
		}
	}
	slices.Sort(all)
	return all
}
