package server

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/importer"
	"github.com/halitedb/halite/ingest/put"
	"github.com/halitedb/halite/ingest/remotewrite"
	"github.com/halitedb/halite/ingest/telnet"
	"github.com/halitedb/halite/query/opentsdb/info"
)

// ingestDoors returns the ways in for samples.
func (s *server) ingestDoors(registry *prometheus.Registry, refusals *ingest.Refusals, about *info.API) ([]httpkit.Route, *telnet.Server) {
	routes := slices.Concat(
		remotewrite.New(s.db, refusals, remotewrite.Options{
			ReplicaLabel: s.opts.HAReplicaLabel, ClusterLabel: s.opts.HAClusterLabel, FailoverAfter: s.opts.HAFailoverTimeout,
			Tables: s.stack.own, Shared: s.node != nil, Logger: s.opts.Logger, Metrics: registry,
		}).Routes(),
		put.New(s.db, refusals).Routes(),
		importer.New(s.db, refusals).Routes(),
	)
	return routes, telnet.New(s.db, refusals, telnet.Options{
		Version: about.VersionLines(), Stats: about.StatsLines, DropCaches: s.dropCaches, Budget: s.admission.budget, Permit: s.gate.PermitConn,
	})
}
