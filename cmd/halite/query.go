package main

import (
	"context"

	"github.com/halitedb/halite/internal/cli"
)

type queryCommand struct {
	Expr string `arg:"" help:"A PromQL expression."`

	serverFlags
	Time   cli.Time `placeholder:"TIME" help:"Evaluate at this time (default: now)."`
	Start  cli.Time `placeholder:"TIME" help:"Evaluate at each step from this time on."`
	End    cli.Time `placeholder:"TIME" help:"End of the range (default: now)."`
	Step   string   `placeholder:"DURATION" help:"Time between steps, such as 30s (default: a 250th of the range)."`
	Format string   `default:"table" enum:"table,json,csv" placeholder:"FORMAT" help:"One of table, json and csv (default: ${default})."`
}

func (*queryCommand) Help() string {
	return timeHelp + `

Examples:

	halite query up
	halite query 'sum by (job) (up)' --time 2026-03-01T12:00:00Z
	halite query 'rate(errors_total[5m])' --start 1h --step 1m --format csv`
}

func (c *queryCommand) Run(ctx context.Context) error {
	return cli.Query{Expr: c.Expr, Time: c.Time, Start: c.Start, End: c.End, Step: c.Step, Format: c.Format}.Run(ctx, c.env())
}
