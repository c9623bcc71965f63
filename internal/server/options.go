package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/memory"
	"github.com/halitedb/halite/tsdb/retention"
)

const (
	defaultQueryTimeout = 2 * time.Minute
	minMemory           = 64 << 20
)

// Options configure a server. DataDir and Listen are required; for the others,
// zero means the default.
type Options struct {
	DataDir         string
	KeyFile         datadir.KeyFile // empty means no encryption
	Listen          string
	REST, Thrift    string // addresses of HBase's gateways; empty means off
	Memory          int64  // bytes, for the whole process
	SaltBuckets     int
	RegionSplitSize int64 // bytes
	MaxFuture       time.Duration
	QueryTimeout    time.Duration
	SelfScrape      time.Duration // how often the server stores its own metrics; zero means never
	AllowedHosts    []string      // DNS names under which browsers may reach the server
	Security        Security
	Limits          Limits
	Cluster         Cluster
	Logger          *slog.Logger

	Retention        retention.Change // to the stored policy
	ConfirmRetention bool
	AllowDelete      bool

	HAReplicaLabel, HAClusterLabel string
	HAFailoverTimeout              time.Duration

	// Ready is called once, with the main port's address, when the doors are open.
	Ready func(address string)
}

// place names where the database is.
func (o *Options) place() string { return cmp.Or(o.Cluster.Storage, o.DataDir) }

func (o *Options) complete() (err error) {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.QueryTimeout = cmp.Or(o.QueryTimeout, defaultQueryTimeout)
	if err := o.Cluster.complete(o.Listen); err != nil {
		return err
	}
	switch {
	case o.DataDir == "":
		return errors.New("--data is empty")
	case o.Listen == "": // net.Listen would take it for every interface
		return errors.New("--listen is empty")
	case o.MaxFuture < 0:
		return errors.New("--max-future is negative")
	case o.QueryTimeout < 0:
		return errors.New("--query-timeout is negative")
	case o.SelfScrape != 0 && o.SelfScrape < time.Second:
		return errors.New("--self-scrape must be at least 1s")
	case o.HAFailoverTimeout < 0:
		return errors.New("--ha-failover-timeout is negative")
	case o.HAReplicaLabel != "" && o.HAReplicaLabel == o.HAClusterLabel:
		return errors.New("--ha-replica-label and --ha-cluster-label must differ")
	case o.Memory == 0:
		o.Memory, err = memory.Default()
	case o.Memory < minMemory:
		return fmt.Errorf("--memory is %s, but the server needs at least %s", humanize.IBytes(uint64(o.Memory)), humanize.IBytes(minMemory))
	}
	return err
}
