package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/halitedb/halite/internal/demo"
)

type demoCommand struct {
	Listen string `placeholder:"ADDR" help:"Address on loopback; port 0 picks a free one (default: 127.0.0.1:4242, or a free port if that is taken)."`
}

func (*demoCommand) Help() string {
	return `It has a few hours of metrics, which keep coming, and a salted and an unsalted table under load. Its data is in a temporary directory, which is removed when it stops.

Examples:

	halite demo
	halite demo --listen 127.0.0.1:8000`
}

func (c *demoCommand) Validate() error {
	if c.Listen == "" {
		return nil
	}
	host, _, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("--listen is %s, but the demo has no users, so it stays on loopback, such as 127.0.0.1:4242", c.Listen)
	}
	return nil
}

func (c *demoCommand) Run(ctx context.Context) error {
	// Neither closing the terminal nor a second Ctrl-C may leave the directory behind.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, os.Interrupt, syscall.SIGTERM)
	defer stop()
	addresses := []string{c.Listen}
	if c.Listen == "" {
		addresses = []string{"127.0.0.1:4242", "127.0.0.1:0"}
	}
	return demo.Run(ctx, demo.Options{
		Addresses: addresses,
		Out:       os.Stdout,
		// The demo's refused points are meant, and a warning for each would bury the address.
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
}
