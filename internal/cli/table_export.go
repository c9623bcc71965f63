package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/internal/cli/internal/csvcells"
	"github.com/halitedb/halite/internal/cli/internal/tabledump"
	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/internal/textfile"
)

// A tableExport is one run of Table.Export.
type tableExport struct {
	Table
	scan           service.Scan
	rows           rowCounter
	cells, altered int64
	labelled       int64 // cells whose visibility the format cannot hold
}

// Export writes the selection to the named file, or for "-" to standard output.
func (t Table) Export(ctx context.Context, s TableSelection, format Format, file string) error {
	began, status := time.Now(), progress.New(t.Stderr)
	scan, err := s.scan()
	if err != nil {
		return err
	}
	schema, err := t.describe(ctx)
	if err != nil {
		return err
	}
	e := &tableExport{Table: t, scan: scan, rows: rowCounter{status: status}}
	write := func(dst io.Writer) error {
		switch format {
		case formatCSV:
			return e.writeSheet(ctx, csvcells.NewWriter(dst, ','))
		case formatTSV:
			return e.writeSheet(ctx, csvcells.NewWriter(dst, '\t'))
		}
		return e.writeDump(ctx, dst, schema)
	}
	if file == textfile.StandardStream {
		err = write(t.Stdout)
	} else {
		status.Begin("exporting rows", 0)
		err = writeFile(file, write)
		if status.End(); err == nil {
			status.Say(tableSummary("exported", e.rows.count, e.cells, began))
		}
	}
	if err == nil && e.altered > 0 {
		status.Say(count(e.altered, "cell") + ` got \xNN for bytes that are not text, or an apostrophe before a formula; --format halite changes none`)
	}
	if err == nil && e.labelled > 0 {
		status.Say(count(e.labelled, "cell") + " lost a visibility expression, and would be open to every reader if imported; --format halite keeps them")
	}
	return err
}

func (e *tableExport) writeDump(ctx context.Context, dst io.Writer, schema colstore.TableSchema) error {
	var families []tabledump.Family
	for _, f := range schema.Families {
		if len(e.scan.Columns) == 0 || slices.ContainsFunc(e.scan.Columns, func(c colstore.Columns) bool { return c.Family == f.Name }) {
			families = append(families, tabledump.Family{Name: f.Name, Versions: f.Versions})
		}
	}
	w, err := tabledump.NewWriter(dst, schema.Name, families)
	if err != nil {
		return err
	}
	e.scan.Versions = math.MaxInt32
	if err := e.copyCells(ctx, w.Write); err != nil {
		return err
	}
	return w.Close()
}

func (e *tableExport) writeSheet(ctx context.Context, w *csvcells.Writer) error {
	if err := e.visit(ctx, withoutValues(e.scan), w.Plan); err != nil {
		return err
	}
	err := e.copyCells(ctx, func(c *colstore.Cell) error {
		if c.Visibility != "" {
			e.labelled++
		}
		return w.Write(c)
	})
	if err != nil {
		return err
	}
	e.altered = w.Altered
	return w.Close()
}

func (e *tableExport) copyCells(ctx context.Context, write func(*colstore.Cell) error) error {
	return e.visit(ctx, e.scan, func(c *colstore.Cell) error {
		e.rows.see(c.Row)
		e.cells++
		return write(c)
	})
}

func (e *tableExport) visit(ctx context.Context, scan service.Scan, use func(*colstore.Cell) error) error {
	cells, err := e.Service.Scan(ctx, e.Name, scan)
	if err != nil {
		return err
	}
	defer cells.Close()
	for err == nil && cells.Next() {
		err = use(cells.Cell())
	}
	if err = cmp.Or(err, cells.Err()); err != nil {
		return errors.Join(err, errors.New("the export is incomplete"))
	}
	return nil
}
