package server

import (
	"slices"

	"github.com/halitedb/halite/httpkit"
	queryadmission "github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/export"
	"github.com/halitedb/halite/query/opentsdb"
	"github.com/halitedb/halite/query/promadmin"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/query/promengine"
	"github.com/halitedb/halite/query/remoteread"
)

// queryRoutes returns the ways out for samples.
func (s *server) queryRoutes() []httpkit.Route {
	gate := queryadmission.New(queryadmission.Options{Memory: s.opts.Memory / 100 * queryPercent})
	// A task is only part of a query, and must not wait behind queries that wait for tasks.
	tasks := queryadmission.New(queryadmission.Options{Memory: s.opts.Memory / 100 * queryPercent / 2})
	executor.Serve(s.db, tasks, promengine.Language(), opentsdb.Language())
	return slices.Concat(
		promapi.New(s.db, promapi.Options{Gate: gate, Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger}).Routes(),
		opentsdb.New(s.db, opentsdb.Options{
			Gate: gate, AllowDelete: s.opts.AllowDelete, Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger,
		}).Routes(),
		export.New(s.db).Routes(),
		remoteread.New(s.db, remoteread.Options{Gate: gate, Timeout: s.opts.QueryTimeout, Logger: s.opts.Logger}).Routes(),
		promadmin.New(s.db, promadmin.Options{AllowDelete: s.opts.AllowDelete, Logger: s.opts.Logger}).Routes(),
	)
}
