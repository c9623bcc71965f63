// Package server wires a store, a time-series database and their doors into
// one running server.
//
// Invariants:
//   - The data directory is locked before the port is bound, and until the
//     store has closed.
//   - Every HTTP request passes the origin guard.
//   - Every request and command that is not open to all passes the gate, before its body is read.
//   - Beyond loopback, no door is open to all without --no-auth.
//   - The doors open after the database, and are shut before it closes.
//   - No door to the store's tables can change those of the server.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/memory"
	"github.com/halitedb/halite/internal/originguard"
	"github.com/halitedb/halite/internal/portmux"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/retention"
)

// shutdownGrace is how long a stopping server waits for requests in flight.
// It is half of what Docker allows, since the flush is still to come.
const shutdownGrace = 5 * time.Second

const defaultQueryTimeout = 2 * time.Minute

// How Options.Memory is divided, in percent. The rest is headroom for requests,
// light queries and garbage.
const (
	storePercent = 40 // memstores and the block cache
	tsdbPercent  = 25 // series and index caches
	queryPercent = 28 // heavy queries

	minMemory = 64 << 20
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
	AllowedHosts    []string // DNS names under which browsers may reach the server
	Security        Security
	Limits          Limits
	Logger          *slog.Logger

	Retention        retention.Change // to the stored policy
	ConfirmRetention bool
	AllowDelete      bool

	HAReplicaLabel, HAClusterLabel string
	HAFailoverTimeout              time.Duration
}

func (o *Options) complete() (err error) {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.QueryTimeout = cmp.Or(o.QueryTimeout, defaultQueryTimeout)
	switch {
	case o.DataDir == "":
		return errors.New("--data is empty")
	case o.Listen == "": // net.Listen would take it for every interface
		return errors.New("--listen is empty")
	case o.MaxFuture < 0:
		return errors.New("--max-future is negative")
	case o.QueryTimeout < 0:
		return errors.New("--query-timeout is negative")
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

type server struct {
	opts      Options
	address   string
	exposed   []string    // the addresses of the doors that are not on loopback
	tls       *tls.Config // nil without TLS
	admission admission

	opened chan struct{} // closed once the fields below are set
	store  *colstore.Store
	db     *tsdb.DB
	tables service.Service
	users  *auth.Users
	gate   *auth.Gate
	doors  doors
}

func newServer(opts Options) *server {
	return &server{opts: opts, admission: newAdmission(opts.Memory, opts.Limits, opts.Logger), opened: make(chan struct{})}
}

// Run serves until ctx ends, then finishes the requests in flight and flushes
// the store. It takes over the process's memory settings.
func Run(ctx context.Context, opts Options) (err error) {
	if err := opts.complete(); err != nil {
		return err
	}
	memory.Govern(opts.Memory)
	s := newServer(opts)
	if s.tls, err = opts.Security.loadTLS(opts.Logger); err != nil {
		return err
	}

	dir, err := datadir.Open(opts.DataDir, opts.KeyFile)
	if errors.Is(err, storage.ErrLocked) {
		return fmt.Errorf("%w; stop that server, or choose another directory with --data", err)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()

	listener, err := s.listen("listen", opts.Listen)
	if err != nil {
		return err
	}
	s.address = listener.Addr().String()
	gateways, err := s.bindGateways()
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer gateways.unbind()
	// Serving starts first so that health checks pass during a long recovery.
	mux := portmux.Serve(s.admission.connections.Limit(listener), portmux.Options{
		HTTP:   s.newGuard(listener, opts.Listen).Wrap(s.serveHTTP),
		Telnet: s.serveTelnet,
		TLS:    s.tls,
		Logger: opts.Logger,
	})
	if err := s.open(dir); err != nil {
		mux.Shutdown(0)
		return fmt.Errorf("open %s: %w", opts.DataDir, err)
	}
	awaitGateways := s.serveGateways(ctx, gateways)
	opts.Logger.Info("listening", "address", s.address, "data", opts.DataDir, "memory", humanize.IBytes(uint64(opts.Memory)))

	<-ctx.Done()
	opts.Logger.Info("stopping")
	mux.Shutdown(shutdownGrace)
	awaitGateways()
	if err := errors.Join(s.db.Close(), s.store.Close()); err != nil {
		return fmt.Errorf("close %s: %w", opts.DataDir, err)
	}
	opts.Logger.Info("stopped")
	return nil
}

// newGuard returns the guard of a listener that was bound to the given address.
func (s *server) newGuard(listener net.Listener, given string) *originguard.Guard {
	machine, _ := os.Hostname() // a name that is missing allows nothing
	return originguard.New(isLoopback(listener.Addr()), append([]string{machine, given}, s.opts.AllowedHosts...))
}

func (s *server) open(files storage.Storage) (err error) {
	s.store, err = colstore.Open(colstore.Options{
		Storage:         files,
		Memory:          s.opts.Memory / 100 * storePercent,
		RegionSplitSize: s.opts.RegionSplitSize,
		Logger:          s.opts.Logger,
	})
	if err != nil {
		return err
	}
	if err := s.openGate(context.Background()); err != nil {
		return errors.Join(err, s.store.Close())
	}
	s.db, err = tsdb.Open(s.store, tsdb.Options{
		SaltBuckets:     s.opts.SaltBuckets,
		Memory:          s.opts.Memory / 100 * tsdbPercent,
		MaxFuture:       s.opts.MaxFuture,
		MaxActiveSeries: s.opts.Limits.MaxActiveSeries,
		Logger:          s.opts.Logger,

		Retention:        s.opts.Retention,
		ConfirmRetention: s.opts.ConfirmRetention,
	})
	if _, isLoss := errors.AsType[*tsdb.LossError](err); isLoss {
		err = fmt.Errorf("%w; nothing was changed; to go ahead, start once with --confirm-retention", err)
	}
	if err != nil {
		return errors.Join(err, s.store.Close())
	}
	s.opts.Logger.Info("retention", "policy", s.db.Retention())
	s.doors = s.newDoors()
	close(s.opened)
	return nil
}
