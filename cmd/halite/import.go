package main

import (
	"context"
	"errors"

	"github.com/halitedb/halite/internal/cli"
)

type importCommand struct {
	Files []string `arg:"" optional:"" name:"file" help:"Files from \"halite export\", plain or gzip; - or none is standard input."`

	serverFlags
	RemoteRead     string `placeholder:"URL" group:"Copying from Prometheus" help:"Copy from this Prometheus, or other remote read endpoint."`
	selectionFlags `group:"Copying from Prometheus"`
	DropLabel      []string `placeholder:"NAME" group:"Copying from Prometheus" help:"Leave out this label, such as an external label that names a replica; may be repeated."`
}

func (*importCommand) Help() string {
	return `It is safe to run an import again. The exit status is 0 if everything was stored, 2 if some input was faulty and the rest was stored, and 1 if the import could not finish.

` + timeHelp + `

Examples:

	halite import all.jsonl.gz
	halite import --remote-read http://localhost:9090
	halite import --remote-read localhost:9090 --match up --start 30d`
}

func (c *importCommand) Validate() error {
	switch {
	case c.RemoteRead != "" && len(c.Files) > 0:
		return errors.New("give either files or --remote-read")
	case c.RemoteRead == "" && (len(c.Match)+len(c.DropLabel) > 0 || c.Start.Given() || c.End.Given()):
		return errors.New("--match, --start, --end and --drop-label need --remote-read; files are imported whole")
	}
	return nil
}

func (c *importCommand) Run(ctx context.Context) error {
	if c.RemoteRead != "" {
		return cli.RemoteRead(ctx, c.env(), c.RemoteRead, cli.Selection(c.selectionFlags), c.DropLabel)
	}
	return cli.Import(ctx, c.env(), c.Files)
}
