package server

import (
	"cmp"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/halitedb/halite/httpkit"
)

const (
	// memoryPerConnection gives the default limit. A connection takes up to a fifth of it.
	memoryPerConnection = 1 << 20
	minConnections      = 256
)

// Limits override what follows from Options.Memory, unless they are zero.
type Limits struct {
	MaxConnections  int
	MaxActiveSeries int64
}

// maxPeerConnections is far above what a cluster needs. It bounds strangers who only
// begin as a peer does, and comes out of the store's half of the descriptors.
func maxPeerConnections() int { return min(openFileLimit()/4, 1<<14) }

// admission is what all doors share to keep the server from taking on too much.
type admission struct {
	connections    *httpkit.Connections
	maxConnections int
	budget         *httpkit.Budget
}

func newAdmission(memory int64, limits Limits, logger *slog.Logger) admission {
	connections := cmp.Or(limits.MaxConnections, max(minConnections, int(memory/memoryPerConnection)))
	// The other half of the descriptors is the store's.
	if most := max(1, openFileLimit()/2-httpkit.MaxRefusing); connections > most {
		if limits.MaxConnections != 0 {
			logger.Warn("the limit on open files allows fewer connections than --max-connections; raise it with ulimit -n", "connections", most)
		}
		connections = most
	}
	return admission{httpkit.NewConnections(connections), connections, httpkit.NewBudget(memory / 100 * requestPercent)}
}

func (f figures) admission(a admission) {
	f.count("connections", int64(a.connections.Open()), "Connections that are open, on all ports.")
	f.count("connections_limit", int64(a.maxConnections), "Connections that may be open.")
	f.count("connections_refused_total", a.connections.Refused(), "Connections that were turned away at the limit.")
	f.count("request_memory_bytes", a.budget.Used(), "Memory reserved by requests in flight.")
	f.count("requests_busy_total", a.budget.Refused(), "Requests that got 503 for want of memory.")
}

// limitMetrics reports how near the server is to its limits.
func (s *server) limitMetrics(a admission) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		figures(out).admission(a)
		figures(out).count("tsdb_active_series_limit", s.db.Stats().MaxActiveSeries, "Active series at which new ones are refused.")
	})
}
