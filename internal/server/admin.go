package server

import (
	"encoding/hex"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/pprofhandler"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
)

const (
	clusterPath = "/api/admin/cluster"
	healthyPath = "/-/healthy"
)

var (
	get  = []string{fasthttp.MethodGet, fasthttp.MethodHead}
	post = []string{fasthttp.MethodPost}
)

func (s *server) adminRoutes() []httpkit.Route {
	return []httpkit.Route{
		{Methods: get, Path: "/-/ready", Access: httpkit.Open, Handler: s.ready},
		{Methods: get, Path: healthyPath, Access: httpkit.Open, Handler: healthy},
		{Methods: post, Path: "/api/admin/compact", Access: httpkit.Operate, Handler: s.compact},
		{Methods: post, Path: "/api/admin/backup", Access: httpkit.Operate, Handler: s.backup},
		{Methods: get, Path: "/api/admin/regions", Access: httpkit.Operate, Handler: s.regions},
		{Methods: get, Path: clusterPath, Access: httpkit.Operate, Handler: s.clusterStatus},
		{Methods: get, Path: "/debug/pprof/{profile:*}", Access: httpkit.Operate, Handler: pprofhandler.PprofHandler},
	}
}

// ready has only the lease to check: routes are served only while the database is open.
func (s *server) ready(rc *fasthttp.RequestCtx) {
	if s.node != nil {
		if err := s.node.Alive(); err != nil {
			fail(rc, "not ready", err)
			return
		}
	}
	rc.SetBodyString("Halite is ready.\n")
}

// healthy passes even while writes are refused: they resume by themselves, and a
// restart would not help.
func healthy(rc *fasthttp.RequestCtx) { rc.SetBodyString("Halite is healthy.\n") }

func (s *server) compact(rc *fasthttp.RequestCtx) {
	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	if err := s.db.Compact(ctx); err != nil {
		fail(rc, "compact", err)
		return
	}
	httpkit.RespondJSON(rc, 0, map[string]string{"status": "success"})
}

type regionJSON struct {
	Table  string `json:"table"`
	Start  string `json:"start"` // hex; empty at the table's ends
	End    string `json:"end"`
	Node   string `json:"node"`
	Bytes  int64  `json:"bytes"`
	Writes int64  `json:"writes"` // cells since the region opened
	Reads  int64  `json:"reads"`
}

func (s *server) regions(rc *fasthttp.RequestCtx) {
	regions := []regionJSON{}
	if s.node == nil {
		for _, r := range s.store.Regions() {
			regions = append(regions, regionJSON{r.Table, hex.EncodeToString(r.Start), hex.EncodeToString(r.End), s.address, r.Bytes, r.Writes, r.Reads})
		}
	} else {
		for _, r := range s.askAllNodes(rc).Regions {
			regions = append(regions, regionJSON{r.Table, hex.EncodeToString(r.Start), hex.EncodeToString(r.End), r.Owner, r.Bytes, r.Writes, r.Reads})
		}
	}
	httpkit.RespondJSON(rc, 0, regions)
}

func (s *server) clusterStatus(rc *fasthttp.RequestCtx) {
	if s.node == nil {
		rc.Error("this server is in no cluster; a node is started with --etcd and --storage\n", fasthttp.StatusNotFound)
		return
	}
	httpkit.RespondJSON(rc, 0, s.askAllNodes(rc))
}

func (s *server) askAllNodes(rc *fasthttp.RequestCtx) cluster.Status {
	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	return s.node.Status(ctx)
}

// fail answers 503 if the cause will pass, and otherwise 500.
func fail(rc *fasthttp.RequestCtx, what string, err error) {
	rc.Error(what+": "+err.Error()+"\n", fasthttp.StatusInternalServerError)
	if isOutage(err) {
		ingest.RetryLater(rc)
	}
}
