package main

import (
	"os"

	"github.com/halitedb/halite/internal/cli"
)

const timeHelp = `A TIME is RFC 3339 (2026-03-01T12:00:00Z), a date (2026-03-01 or 20260301, in UTC), Unix seconds or milliseconds, "now", or how long ago (90m, 7d).`

// serverFlags is what the commands that talk to a running server share.
type serverFlags struct {
	Addr string `default:"127.0.0.1:4242" placeholder:"ADDR" help:"The server, as HOST:PORT or a URL (default: ${default})."`
}

func (f serverFlags) env() cli.Env {
	return cli.Env{Addr: f.Addr, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}

type selectionFlags struct {
	Match []string `sep:"none" placeholder:"SELECTOR" help:"Take only the series that match this selector; may be repeated (default: all)."`
	Start cli.Time `placeholder:"TIME" help:"Take no sample before this time."`
	End   cli.Time `placeholder:"TIME" help:"Take no sample after this time."`
}
