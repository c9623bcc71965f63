package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/internal/cli/internal/csvcells"
	"github.com/halitedb/halite/internal/cli/internal/tabledump"
	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/internal/textfile"
)

// SheetOptions say what a CSV or TSV file of a table's rows cannot.
type SheetOptions = csvcells.Options

// A tableImport is one run of Table.Import.
type tableImport struct {
	Table
	schema colstore.TableSchema
	loader service.Loader // nil if the table is missing
	status *progress.Status
	keys   repeatedKeys

	rows          rowCounter
	cells, faults int64
	abandoned     bool // some file was not read to its end
}

// Import stores files as one bulk load. "-" is standard input.
func (t Table) Import(ctx context.Context, o SheetOptions, timestamp Timestamp, files []string) (err error) {
	if err := textfile.Check(files); err != nil {
		return err
	}
	began, in := time.Now(), &tableImport{Table: t, status: progress.New(t.Stderr)}
	// A missing table is reported once a file has shown which families it needs.
	if in.schema, err = t.describe(ctx); err == nil {
		if in.loader, err = t.Service.Load(ctx, t.Name); err != nil {
			return err
		}
		defer in.loader.Close()
	} else if !errors.Is(err, colstore.ErrNoTable) {
		return err
	}
	for _, f := range in.schema.Families {
		o.Families = append(o.Families, f.Name)
	}
	if timestamp.given {
		o.Timestamp = &timestamp.millis
	}
	defer in.status.End()
	for _, name := range files {
		if err := textfile.Read(name, t.Stdin, in.status, func(f textfile.File) error { return in.read(ctx, f, o) }); err != nil {
			return fmt.Errorf("%w\nNothing was stored", err)
		}
	}
	if in.loader == nil {
		return in.need([]tabledump.Family{{Name: "f"}})
	}
	in.status.Begin("storing", 0)
	if err := in.loader.Commit(ctx); err != nil {
		return fmt.Errorf("%w\nThe import is not complete. It is safe to run it again", err)
	}
	in.status.End()
	in.status.Say(tableSummary("imported", in.rows.count, in.cells, began))
	return importOutcome(in.faults, in.cells > 0, in.abandoned)
}

func (in *tableImport) read(ctx context.Context, f textfile.File, o SheetOptions) (err error) {
	if f.StartsWith(tabledump.Magic) {
		err = in.readDump(ctx, f)
	} else {
		err = in.readSheet(ctx, f, o)
	}
	if damage, found := f.Damage(); found && err == nil {
		in.abandoned = true
		in.refuse(damage.Source, damage.Line, damage.Err)
	}
	return err
}

func (in *tableImport) readDump(ctx context.Context, f textfile.File) error {
	f.SetLimit(tabledump.MaxLine)
	var dump tabledump.Reader
	var m colstore.Mutation
	for f.Next() {
		header, c, err := dump.Next(f.Text)
		if f.TooLong && !errors.Is(err, tabledump.ErrHeader) {
			c, err = nil, f.TooLongError()
		}
		if err != nil {
			in.refuse(f.Name, f.Number, err)
		}
		switch {
		case errors.Is(err, tabledump.ErrHeader):
			in.abandoned = true
			return nil
		case header != nil:
			if err := in.need(header.Families); err != nil {
				return fmt.Errorf("%s: %w", f.Name, err)
			}
		case c != nil:
			m.Row, m.Changes, m.Visibility = c.Row, m.Changes[:0], c.Visibility
			if err := in.add(ctx, f.Name, f.Number, m.PutAt(c.Family, c.Qualifier, c.Timestamp, c.Value)); err != nil {
				return err
			}
		}
	}
	if err := dump.Close(); err != nil && f.Err() == nil {
		in.refuse(f.Name, 0, err)
	}
	return nil
}

// need returns an error that says how to make what is missing of the table, and
// warns of a family that keeps too few versions.
func (in *tableImport) need(families []tabledump.Family) error {
	var missing, specs []string
	for _, f := range families {
		spec := fmt.Sprintf("{NAME => %q, VERSIONS => %d}", f.Name, max(f.Versions, 1))
		if i := slices.IndexFunc(in.schema.Families, func(own colstore.FamilySchema) bool { return own.Name == f.Name }); i < 0 {
			missing, specs = append(missing, f.Name), append(specs, spec)
		} else if kept := in.schema.Families[i].Versions; kept < f.Versions {
			in.status.Say(fmt.Sprintf("%q keeps %s, so the export's older ones are dropped; to keep them, import after: alter %q, %s",
				f.Name, count(int64(kept), "version"), in.Name, spec))
		}
	}
	const remedy = "Make it in \"halite shell\" with: %s %q, %s"
	switch {
	case in.loader == nil:
		return fmt.Errorf("%w: %s\n"+remedy, colstore.ErrNoTable, in.Name, "create", in.Name, strings.Join(specs, ", "))
	case len(missing) > 0:
		return fmt.Errorf("%w: %q\n"+remedy, colstore.ErrNoFamily, missing, "alter", in.Name, strings.Join(specs, ", "))
	}
	return nil
}

// add checks sizes itself, since a server's refusal would end the whole load.
func (in *tableImport) add(ctx context.Context, file string, line int, m *colstore.Mutation) error {
	switch {
	case len(m.Row) == 0 || len(m.Row) > colstore.MaxRowKeySize:
		in.refuse(file, line, fmt.Errorf("the row key has %d bytes, and must have 1 to %d", len(m.Row), colstore.MaxRowKeySize))
	case slices.ContainsFunc(m.Changes, func(c colstore.Change) bool { return len(c.Qualifier)+len(c.Value) > colstore.MaxCellSize }):
		in.refuse(file, line, fmt.Errorf("a cell is larger than the limit of %d bytes", colstore.MaxCellSize))
	default:
		in.rows.see(m.Row)
		in.cells += int64(len(m.Changes))
		return cmp.Or(ctx.Err(), in.loader.Add(ctx, m))
	}
	return nil
}

func (in *tableImport) refuse(file string, line int, fault error) {
	in.faults++
	in.status.Say(textfile.Problem{Source: file, Line: line, Err: fault}.String())
}
