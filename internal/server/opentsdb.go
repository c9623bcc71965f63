package server

import (
	"net"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/halitedb/halite/ingest"
)

// openTSDBConfig describes the server in those of OpenTSDB's settings that have
// a meaning here, and in a few of its own.
func (s *server) openTSDBConfig() map[string]string {
	bind, port, _ := net.SplitHostPort(s.address) // it comes from a listener
	return map[string]string{
		"tsd.mode":                        "rw",
		"tsd.network.bind":                bind,
		"tsd.network.port":                port,
		"tsd.core.auto_create_metrics":    "true",
		"tsd.core.auto_create_tagks":      "true",
		"tsd.core.auto_create_tagvs":      "true",
		"tsd.storage.fix_duplicates":      "true",
		"tsd.rollups.enable":              "false",
		"tsd.no_diediedie":                "true",
		"tsd.http.request.enable_chunked": "true",
		"tsd.http.request.max_chunk":      strconv.Itoa(ingest.MaxBodySize),
		"tsd.http.query.allow_delete":     strconv.FormatBool(s.opts.AllowDelete),
		"tsd.query.timeout":               strconv.FormatInt(s.opts.QueryTimeout.Milliseconds(), 10),
		"halite.memory":                   strconv.FormatInt(s.opts.Memory, 10),
		"halite.retention":                s.db.Retention().String(),
	}
}

// dropCaches gives the caches, and the buffers pooled for reuse, back to the system.
func (s *server) dropCaches() {
	s.db.DropCaches()
	runtime.GC() // a pool holds on through one collection
	debug.FreeOSMemory()
}
