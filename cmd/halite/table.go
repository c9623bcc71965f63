package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/halitedb/halite/internal/cli"
)

type tableCommand struct {
	Import tableImportCommand `cmd:"" help:"Load CSV, TSV or a table's export into a table."`
	Export tableExportCommand `cmd:"" help:"Write out the cells of a table."`
	Count  tableCountCommand  `cmd:"" help:"Count the rows of a table."`
}

func (*tableCommand) Help() string {
	return `Make the table first, in "halite shell".

Examples:

	halite table import people people.csv
	halite table count people`
}

type tableFlags struct {
	Table string `arg:"" help:"The table, as NAME or NAMESPACE:NAME."`
	serverFlags
}

func (f tableFlags) with(ctx context.Context, run func(cli.Table) error) error {
	client, err := f.env().DialTables(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return run(cli.Table{Env: f.env(), Service: client, Name: f.Table})
}

type tableImportCommand struct {
	tableFlags
	Files []string `arg:"" name:"file" help:"CSV, TSV or exports; plain or gzip; - is standard input."`

	Family     string        `placeholder:"NAME" help:"The family of columns that name none (default: the table's only one)."`
	Key        string        `xor:"key" placeholder:"HEADING" help:"The column of row keys (default: HBASE_ROW_KEY, or the first)."`
	Columns    []string      `xor:"key" placeholder:"COLUMN" help:"The columns of a file without a header, such as HBASE_ROW_KEY,HBASE_TS_KEY,f:a. An empty name leaves one out."`
	SkipColumn []string      `sep:"none" placeholder:"HEADING" help:"A column to leave out; may be repeated."`
	Separator  string        `placeholder:"CHAR" help:"One character, or tab (default: found out)."`
	Quotes     *bool         `negatable:"" help:"Whether quotes enclose cells (default: yes, and between tabs found out)."`
	HeaderLine uint32        `placeholder:"N" help:"The line of the header (default: found out)."`
	ShortRows  bool          `help:"Take the cells that a row lacks at its end for empty."`
	KeepEmpty  bool          `help:"Store empty cells, with empty values."`
	Timestamp  cli.Timestamp `placeholder:"TIME" help:"The timestamp of rows that have none, in milliseconds or RFC 3339 (default: the server's clock)."`
}

func (*tableImportCommand) Help() string {
	return `The exit status is 0 if everything was stored, 2 if some input was faulty and the rest was stored, and 1 if the import could not finish.

Examples:

	halite table import people people.csv
	halite table import people --columns HBASE_ROW_KEY,f:name,f:age people.tsv`
}

func (c *tableImportCommand) Run(ctx context.Context) error {
	o := cli.SheetOptions{
		Family: c.Family, Key: c.Key, SkipColumns: c.SkipColumn, Quotes: c.Quotes,
		HeaderLine: int(c.HeaderLine), ShortRows: c.ShortRows, KeepEmpty: c.KeepEmpty,
	}
	for _, name := range c.Columns {
		o.Columns = append(o.Columns, strings.TrimSpace(name))
	}
	switch {
	case c.Separator == "tab" || c.Separator == `\t`:
		o.Separator = '\t'
	case len(c.Separator) == 1 && !strings.ContainsAny(c.Separator, "\"\r\n"):
		o.Separator = c.Separator[0]
	case c.Separator != "":
		return fmt.Errorf("--separator %q is neither tab nor one ASCII character other than a quote", c.Separator)
	}
	return c.with(ctx, func(t cli.Table) error { return t.Import(ctx, o, c.Timestamp, c.Files) })
}

type cellFlags struct {
	StartRow string        `placeholder:"KEY" help:"The first row to take. In keys and columns, \\xNN is a byte."`
	StopRow  string        `placeholder:"KEY" help:"The row to stop before."`
	Prefix   string        `placeholder:"KEY" help:"Take only the rows whose keys start with this."`
	Column   []string      `sep:"none" placeholder:"FAMILY[:QUALIFIER]" help:"Take only this family or column; may be repeated."`
	Filter   string        `placeholder:"FILTER" help:"Take only what passes this text of the filter language."`
	Start    cli.Timestamp `placeholder:"TIME" help:"Take no cell before this timestamp, date or time ago."`
	End      cli.Timestamp `placeholder:"TIME" help:"Take no cell after this timestamp, date or time ago."`
}

type tableExportCommand struct {
	tableFlags
	cellFlags
	Format cli.Format `enum:"halite,csv,tsv" default:"halite" help:"halite, which holds every version exactly, or csv or tsv, with the newest values."`
	Output string     `short:"o" default:"-" placeholder:"FILE" help:"File to write, in gzip if its name ends in .gz (default: standard output)."`
}

func (*tableExportCommand) Help() string {
	return `Examples:

	halite table export people -o people.jsonl.gz
	halite table export people --prefix a --format csv`
}

func (c *tableExportCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(t cli.Table) error { return t.Export(ctx, cli.TableSelection(c.cellFlags), c.Format, c.Output) })
}

type tableCountCommand struct {
	tableFlags
	cellFlags
}

func (*tableCountCommand) Help() string {
	return `Examples:

	halite table count people
	halite table count people --prefix a --column f:age`
}

func (c *tableCountCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(t cli.Table) error { return t.Count(ctx, cli.TableSelection(c.cellFlags)) })
}
