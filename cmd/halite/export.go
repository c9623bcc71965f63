package main

import (
	"context"

	"github.com/halitedb/halite/internal/cli"
)

type exportCommand struct {
	serverFlags
	selectionFlags
	Format cli.Format `enum:"halite,opentsdb" default:"halite" help:"halite, which holds everything, or opentsdb, the text that OpenTSDB imports."`
	Output string     `short:"o" default:"-" placeholder:"FILE" help:"File to write, in gzip if its name ends in .gz (default: standard output)."`
}

func (*exportCommand) Help() string {
	return `Writes samples, native histograms, exemplars, metadata and annotations as JSON lines, which "halite import" restores exactly. With --format=opentsdb it writes samples as "METRIC TIME VALUE TAG=VALUE", and says what it had to leave out.

` + timeHelp + `

Examples:

	halite export -o all.jsonl.gz
	halite export --match '{job="node"}' --start 7d
	halite export | halite import --addr other-host:4242`
}

func (c *exportCommand) Run(ctx context.Context) error {
	return cli.Export(ctx, c.env(), cli.Selection(c.selectionFlags), c.Format, c.Output)
}
