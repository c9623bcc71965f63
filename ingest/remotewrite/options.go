package remotewrite

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/halitedb/halite/colstore/service"
)

// Defaults of [Options].
const (
	DefaultClusterLabel  = "cluster"
	DefaultFailoverAfter = 30 * time.Second
)

// Options configures a Receiver. With the zero value, every sender is stored.
type Options struct {
	// ReplicaLabel, if set, is the label in which the scrapers of an HA pair differ.
	ReplicaLabel string
	// ClusterLabel is the label that names a pair.
	ClusterLabel string
	// FailoverAfter is how long the elected replica may be silent.
	FailoverAfter time.Duration
	// Tables keep the elections, and must not protect their table. ReplicaLabel requires them.
	Tables service.Service
	// Shared means that the tables are a cluster's, whose other nodes receive too.
	Shared bool

	Now     func() time.Time
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

func (o Options) withDefaults() Options {
	o.ClusterLabel = cmp.Or(o.ClusterLabel, DefaultClusterLabel)
	o.FailoverAfter = cmp.Or(o.FailoverAfter, DefaultFailoverAfter)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}
