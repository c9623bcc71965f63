package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/halitedb/halite/internal/cli"
)

type importCommand struct {
	Files []string `arg:"" optional:"" name:"file" help:"Halite exports, OpenTSDB text or CSV with a header; plain or gzip; - or none is standard input."`

	serverFlags
	csvFlags       `group:"Reading CSV"`
	RemoteRead     string `placeholder:"URL" group:"Copying from Prometheus" help:"Copy from this Prometheus, or other remote read endpoint."`
	selectionFlags `group:"Copying from Prometheus"`
	DropLabel      []string `placeholder:"NAME" group:"Copying from Prometheus" help:"Leave out this label, such as an external label that names a replica; may be repeated."`
}

type csvFlags struct {
	Metric     string   `placeholder:"NAME" help:"The metric of rows that name none; for a column per metric, a prefix."`
	Timezone   string   `placeholder:"ZONE" help:"Where times without a zone are from, such as Europe/Berlin or Local (default: UTC)."`
	DateOrder  *string  `enum:"dmy,mdy,ymd" placeholder:"dmy|mdy|ymd" help:"How to read dates such as 01/02/26."`
	Decimal    *string  `enum:"point,comma" placeholder:"point|comma" help:"The decimal mark, for numbers such as 1,234."`
	TimeColumn string   `placeholder:"NAME" help:"The column of times, if its name is not a usual one."`
	TagColumn  []string `placeholder:"NAME" sep:"none" help:"A column that is a tag although it holds numbers; may be repeated."`
	SkipColumn []string `placeholder:"NAME" sep:"none" help:"A column to leave out; may be repeated."`
	KeepCase   bool     `help:"Do not turn headings such as Host and HOST into lower case."`
}

func (f csvFlags) options() (o cli.CSVOptions, err error) {
	o = cli.CSVOptions{
		Metric: f.Metric, DateOrder: *cmp.Or(f.DateOrder, new("")), Decimal: *cmp.Or(f.Decimal, new("")),
		TimeColumn: f.TimeColumn, TagColumns: f.TagColumn, SkipColumns: f.SkipColumn, KeepCase: f.KeepCase,
	}
	if f.Timezone != "" {
		if o.Zone, err = time.LoadLocation(f.Timezone); err != nil {
			return o, fmt.Errorf("--timezone %q is not a zone such as Europe/Berlin, UTC or Local", f.Timezone)
		}
	}
	return o, nil
}

func (*importCommand) Help() string {
	return `It is safe to run an import again. The exit status is 0 if everything was stored, 2 if some input was faulty and the rest was stored, and 1 if the import could not finish.

` + timeHelp + `

Examples:

	halite import all.jsonl.gz points.txt
	halite import --timezone Europe/Berlin readings.csv
	halite import --remote-read http://localhost:9090
	halite import --remote-read localhost:9090 --match up --start 30d`
}

func (c *importCommand) Validate() error {
	switch {
	case c.RemoteRead != "" && len(c.Files) > 0:
		return errors.New("give either files or --remote-read")
	case c.RemoteRead != "" && !reflect.ValueOf(c.csvFlags).IsZero():
		return errors.New("the flags for reading CSV do not go with --remote-read")
	case c.RemoteRead == "" && (len(c.Match)+len(c.DropLabel) > 0 || c.Start.Given() || c.End.Given()):
		return errors.New("--match, --start, --end and --drop-label need --remote-read; files are imported whole")
	}
	return nil
}

func (c *importCommand) Run(ctx context.Context) error {
	if c.RemoteRead != "" {
		return cli.RemoteRead(ctx, c.env(), c.RemoteRead, cli.Selection(c.selectionFlags), c.DropLabel)
	}
	csv, err := c.options()
	if err != nil {
		return err
	}
	return cli.Import(ctx, c.env(), csv, c.Files)
}
