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
	"context"
	"crypto/tls"
	"errors"
	"fmt"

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

	ports   []port   // the main one is last
	address string   // of the main port
	exposed []string // the addresses of the ports that are not on loopback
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

	dir, err := datadir.Open(opts.DataDir, opts.KeyFile)
	if errors.Is(err, storage.ErrLocked) {
		return fmt.Errorf("%w; stop that server, or choose another directory with --data", err)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()

	defer p.unbind()
	if err := p.bind(); err != nil {
		return err
	}
	return p.serve(ctx, dir)
}

func (p *process) serve(ctx context.Context, files storage.Storage) error {
	// Serving starts first so that health checks pass during a long recovery.
	s := p.newServer()
	s.serveClients()
	if err := s.open(files); err != nil {
		s.dismissClients()
		return fmt.Errorf("open %s: %w", p.opts.DataDir, err)
	}
	p.announce()

	<-ctx.Done()
	p.opts.Logger.Info("stopping")
	for _, port := range p.ports {
		port.CloseToClients()
	}
	s.dismissClients()
	if err := s.close(); err != nil {
		return fmt.Errorf("close %s: %w", p.opts.DataDir, err)
	}
	p.opts.Logger.Info("stopped")
	return nil
}

// announce logs the ports. The main one's line, which comes last, means that the server is ready.
func (p *process) announce() {
	for _, port := range p.ports[:len(p.ports)-1] {
		p.opts.Logger.Info("listening", "door", port.flag, "address", port.Addr().String())
	}
	p.opts.Logger.Info("listening", "address", p.address, "data", p.opts.DataDir, "memory", humanize.IBytes(uint64(p.opts.Memory)))
}
