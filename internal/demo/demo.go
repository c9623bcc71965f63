// Package demo runs a throwaway server, and keeps it supplied with generated data.
//
// Invariants:
//   - All data goes in through the server's port, as any client's would.
//   - The address is printed only once the history is stored.
//   - The directory is removed after the server has stopped, whatever stopped it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/internal/server"
)

const (
	serverMemory = 512 << 20

	history = 3 * time.Hour
	// historyStep and liveStep are the times between a series' samples, before and after the start.
	historyStep = 15 * time.Second
	liveStep    = 5 * time.Second
)

const welcome = `Halite is running with %[3]v hours of generated metrics, and more keep coming. Open

    http://%[1]s/

Things to try:
  Dashboards   http://%[1]s/#/dashboards    four hosts, and Halite itself
  Regions      http://%[1]s/#/regions?table=` + plainTable + `&compare=` + saltedTable + `
                 a hot spot moves through one table and splits it; salt spreads the same writes evenly
  Cardinality  http://%[1]s/#/cardinality   short-lived jobs, and a faulty sensor's refused points
  PromQL       halite query --addr %[1]s 'sum by (service) (rate(http_requests_total[5m]))'
  Tables       halite shell --addr %[1]s    then: scan '` + plainTable + `', {LIMIT => 3}

Ctrl-C stops the server and removes %[2]s.
`

// Options configure a demo. All are required.
type Options struct {
	Addresses []string // the server listens on the first that is free
	Out       io.Writer
	Logger    *slog.Logger
}

// Run serves until ctx ends.
func Run(ctx context.Context, opts Options) (err error) {
	dir, err := os.MkdirTemp("", "halite-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	ready := make(chan string, 1)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		return serve(running, opts.Addresses, server.Options{
			DataDir: dir, Memory: serverMemory, SelfScrape: liveStep, Logger: opts.Logger,
			Ready: func(address string) { ready <- address },
		})
	})
	group.Go(func() error {
		select {
		case address := <-ready:
			err := supply(running, address, opts.Logger, func() { fmt.Fprintf(opts.Out, welcome, address, dir, history.Hours()) })
			if running.Err() == nil { // otherwise the stop has cut a write short
				return err
			}
		case <-running.Done():
		}
		return nil
	})
	return group.Wait()
}

func serve(ctx context.Context, addresses []string, opts server.Options) (err error) {
	for _, opts.Listen = range addresses {
		err = server.Run(ctx, opts)
		if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "listen" {
			break
		}
	}
	return err
}

// supply stores the history, calls filled, and goes on writing until ctx ends.
func supply(ctx context.Context, address string, logger *slog.Logger, filled func()) error {
	client, err := remote.Dial(address)
	if err != nil {
		return err
	}
	defer client.Close()
	orders, err := createOrders(ctx, client)
	if err != nil {
		return fmt.Errorf("create the tables: %w", err)
	}
	metrics := newFeed(address)
	defer metrics.close()
	if err := metrics.backfill(ctx, time.Now()); err != nil {
		return fmt.Errorf("store the history: %w", err)
	}
	filled()

	var writers sync.WaitGroup
	writers.Go(func() { repeat(ctx, liveStep, metrics.advance, logger.With("data", "metrics")) })
	writers.Go(func() { repeat(ctx, orderStep, orders.advance, logger.With("data", "orders")) })
	writers.Wait()
	return nil
}

// repeat calls step at once, and then at each interval, until ctx ends. A failure does not end
// the demo, since the visitor may cause one by disabling a table or adding a user.
func repeat(ctx context.Context, interval time.Duration, step func(context.Context) error, logger *slog.Logger) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ctx.Err() == nil; {
		err := step(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			logger.Error("the demo cannot write, and keeps trying", "err", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}
