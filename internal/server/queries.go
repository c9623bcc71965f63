package server

import (
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/export"
	"github.com/halitedb/halite/query/opentsdb"
	"github.com/halitedb/halite/query/promadmin"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/query/remoteread"
)

// queryRoutes returns the ways out for samples.
func (s *server) queryRoutes() []httpkit.Route {
	queryMemory, turns := divideQueryMemory(s.opts.Memory)
	heavy := semaphore.NewWeighted(turns)
	return slices.Concat(
		promapi.New(s.db, promapi.Options{Memory: queryMemory, Turns: heavy, Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger}).Routes(),
		opentsdb.New(s.db, opentsdb.Options{
			Memory: queryMemory, Turns: heavy, AllowDelete: s.opts.AllowDelete, Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger,
		}).Routes(),
		export.New(s.db).Routes(),
		remoteread.New(s.db, remoteread.Options{Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger}).Routes(),
		promadmin.New(s.db, promadmin.Options{AllowDelete: s.opts.AllowDelete, Logger: s.opts.Logger}).Routes(),
	)
}

// divideQueryMemory returns the bytes that one heavy query may take, and how
// many of them fit in the queries' share of memory.
func divideQueryMemory(memory int64) (each, turns int64) {
	share := memory / 100 * queryPercent
	each = min(share, promapi.FullMemory)
	return each, share / each
}
