package server

import (
	"bufio"
	"encoding/hex"
	"encoding/json"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/pprofhandler"

	"github.com/halitedb/halite/httpkit"
)

const (
	healthyPath = "/-/healthy"
	healthyText = "Halite is healthy.\n"
)

var (
	get  = []string{fasthttp.MethodGet, fasthttp.MethodHead}
	post = []string{fasthttp.MethodPost}
)

func (s *server) adminRoutes() []httpkit.Route {
	return []httpkit.Route{
		{Methods: get, Path: "/-/ready", Access: httpkit.Open, Handler: ready},
		{Methods: get, Path: healthyPath, Access: httpkit.Open, Handler: healthy},
		{Methods: post, Path: "/api/admin/compact", Access: httpkit.Operate, Handler: s.compact},
		{Methods: post, Path: "/api/admin/backup", Access: httpkit.Operate, Handler: s.backup},
		{Methods: get, Path: "/api/admin/regions", Access: httpkit.Operate, Handler: s.regions},
		{Methods: get, Path: "/debug/pprof/{profile:*}", Access: httpkit.Operate, Handler: pprofhandler.PprofHandler},
	}
}

// ready has nothing to check: routes are served only while the database is open.
func ready(rc *fasthttp.RequestCtx) { rc.SetBodyString("Halite is ready.\n") }

// healthy passes even while writes are refused: they resume by themselves, and a
// restart would not help.
func healthy(rc *fasthttp.RequestCtx) { rc.SetBodyString(healthyText) }

func (s *server) compact(rc *fasthttp.RequestCtx) {
	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	if err := s.db.Compact(ctx); err != nil {
		rc.Error("compact: "+err.Error()+"\n", fasthttp.StatusInternalServerError)
		return
	}
	respondJSON(rc, map[string]string{"status": "success"})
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
	for _, r := range s.store.Regions() {
		regions = append(regions, regionJSON{
			Table: r.Table, Start: hex.EncodeToString(r.Start), End: hex.EncodeToString(r.End),
			Node: s.address, Bytes: r.Bytes, Writes: r.Writes, Reads: r.Reads,
		})
	}
	respondJSON(rc, regions)
}

func respondJSON(rc *fasthttp.RequestCtx, value any) {
	httpkit.Respond(rc, "application/json", 0, func(w *bufio.Writer) error { return json.NewEncoder(w).Encode(value) })
}
