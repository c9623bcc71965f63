package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/halitedb/halite/internal/cli"
	"github.com/halitedb/halite/internal/textfile"
	"github.com/halitedb/halite/query/opentsdb/info"
)

type shellCommand struct {
	File string `arg:"" optional:"" help:"A script to run (default: standard input)."`

	serverFlags
}

func (*shellCommand) Help() string {
	return `It takes HBase's commands; "help" lists them. A script stops at its first error, with status 1.

Examples:

	halite shell
	halite shell schema.hbase
	echo "scan 'tsdb', LIMIT => 3" | halite shell`
}

func (c *shellCommand) Run(ctx context.Context) error {
	if c.File == "" && !term.IsTerminal(int(os.Stdin.Fd())) {
		c.File = textfile.StandardStream
	}
	// At the prompt, Ctrl-C stops a command and not the shell. A script has nothing
	// to put in order, and may be waiting for input, so any signal ends it at once.
	signal.Reset(os.Interrupt)
	if c.File != "" {
		signal.Reset(syscall.SIGTERM)
	}
	return cli.Shell{Script: c.File, Version: info.Version()}.Run(ctx, c.env())
}
