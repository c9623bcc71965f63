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
//   - A node answers its peers from before its doors open until it has handed its regions over.
//   - Nothing that was built on one run of a node is used on the next.
//   - No door to the store's tables can change those of the server.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/memory"
)

// process is what lasts from start to stop: the settings, the ports and their limits.
type process struct {
	opts      Options
	tls       *tls.Config // nil without TLS
	admission admission
	cluster   *membership // nil outside a cluster

	ports   []port   // the main one is last
	address string   // of the main port
	exposed []string // the addresses of the ports that are not on loopback

	openings atomic.Int64 // servers that got as far as opening their doors
}

func newProcess(opts Options) *process {
	return &process{opts: opts, admission: newAdmission(opts.Memory, opts.Limits, opts.Logger)}
}

// Run serves until ctx ends, then finishes the requests in flight and flushes
// the store. It takes over the process's memory settings.
func Run(ctx context.Context, opts Options) (err error) {
	if err := opts.complete(); err != nil {
		return err
	}
	memory.Govern(opts.Memory)
	p := newProcess(opts)
	if p.tls, err = opts.Security.loadTLS(opts.Logger); err != nil {
		return err
	}

	files, release, err := p.openStorage(ctx)
	if errors.Is(err, storage.ErrLocked) {
		return fmt.Errorf("%w; stop that server, or choose another directory with --data", err)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()

	defer p.unbind()
	if err := p.bind(); err != nil {
		return err
	}
	return p.serve(ctx, files)
}

func (p *process) openStorage(ctx context.Context) (_ storage.Storage, release func() error, _ error) {
	if p.opts.Cluster.isOn() {
		return p.reachCluster(ctx)
	}
	dir, err := datadir.Open(p.opts.DataDir, p.opts.KeyFile)
	if err != nil {
		return nil, nil, err
	}
	return dir, dir.Close, nil
}

// serve has one server after another answer on the ports. Outside a cluster, the first is the last.
func (p *process) serve(ctx context.Context, files storage.Storage) error {
	// Serving starts first so that health checks pass during a long recovery.
	s := p.newServer()
	s.serveClients()
	defer func() { s.dismissClients() }()
	if err := p.advertise(ctx); err != nil {
		return err
	}
	for {
		if err := s.openPatiently(ctx, files); !s.isOpen() {
			return err
		}
		p.noteOpened()
		select {
		case <-ctx.Done():
			return s.stop()
		case <-s.runOver():
		}
		p.opts.Logger.Info("joining the cluster again, as a new run")
		lost := s
		s = p.newServer()
		s.serveClients()
		lost.dismissClients()
		if err := lost.close(); err != nil {
			p.opts.Logger.Debug("the lost run did not close cleanly", "err", err) // the master recovers it
		}
	}
}

// openPatiently returns nil, without having opened, if ctx ends first.
func (s *server) openPatiently(ctx context.Context, files storage.Storage) error {
	for {
		err := s.open(ctx, files)
		switch {
		case err == nil || ctx.Err() != nil:
			return nil
		case !s.mayPass(err):
			return fmt.Errorf("open %s: %w", s.opts.place(), err)
		}
		s.opts.Logger.Warn("cannot join the cluster yet", "err", err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rejoinPause):
		}
	}
}

func (s *server) stop() error {
	s.opts.Logger.Info("stopping")
	for _, port := range s.ports {
		port.CloseToClients()
	}
	s.dismissClients()
	if err := s.close(); err != nil {
		return fmt.Errorf("close %s: %w", s.opts.place(), err)
	}
	s.opts.Logger.Info("stopped")
	return nil
}

// noteOpened logs the ports, the first time. The main one's line, which comes last,
// means that the server is ready.
func (p *process) noteOpened() {
	if p.openings.Add(1) > 1 {
		p.opts.Logger.Info("joined the cluster again")
		return
	}
	for _, port := range p.ports[:len(p.ports)-1] {
		p.opts.Logger.Info("listening", "door", port.flag, "address", port.Addr().String())
	}
	p.opts.Logger.Info("listening", "address", p.address, "data", p.opts.DataDir, "memory", humanize.IBytes(uint64(p.opts.Memory)))
	if p.opts.Ready != nil {
		p.opts.Ready(p.address)
	}
}
