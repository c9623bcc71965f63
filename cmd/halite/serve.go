package main

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/halitedb/halite/internal/server"
)

type serveCommand struct {
	Data            string        `default:"./halite-data" placeholder:"DIR" help:"Directory of the database, made if missing (default: ${default})."`
	Listen          string        `default:"127.0.0.1:4242" placeholder:"ADDR" help:"Address for HTTP and telnet; port 0 picks a free one (default: ${default})."`
	Memory          byteSize      `placeholder:"SIZE" help:"Memory to stay within, such as 2GiB (default: 60% of the machine's or cgroup's)."`
	SaltBuckets     int           `placeholder:"N" help:"Buckets that series are spread over, from 1 to 256; fixed when the database is made (default: 16)."`
	RegionSplitSize byteSize      `placeholder:"SIZE" help:"Size at which a region splits, such as 1MiB (default: 4GiB)."`
	MaxFuture       time.Duration `default:"48h" placeholder:"DURATION" help:"Refuse samples further ahead of the clock than this (default: ${default})."`
	QueryTimeout    time.Duration `default:"2m" placeholder:"DURATION" help:"Stop a query after this long (default: ${default})."`
	AllowHost       []string      `placeholder:"NAME" help:"A DNS name of this server that browsers may use; may be repeated, and * allows any."`
	LogLevel        slog.Level    `default:"info" placeholder:"LEVEL" help:"One of debug, info, warn and error (default: ${default})."`
}

func (c *serveCommand) Run(ctx context.Context) error {
	return server.Run(ctx, server.Options{
		DataDir:         c.Data,
		Listen:          c.Listen,
		Memory:          int64(c.Memory),
		SaltBuckets:     c.SaltBuckets,
		RegionSplitSize: int64(c.RegionSplitSize),
		MaxFuture:       c.MaxFuture,
		QueryTimeout:    c.QueryTimeout,
		AllowedHosts:    c.AllowHost,
		Logger:          slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: c.LogLevel})),
	})
}
