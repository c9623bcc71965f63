// Package repair is `halite verify` and `halite repair`: it checks or mends the
// data directory of a stopped server, or checks the bucket of a stopped cluster, and
// puts the outcome into words.
package repair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/s3"
	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/tsdb"
)

// essentialTables adds users and grants, since what was revoked must never return. A
// lost log cannot bring it back, since access.Policy.Publish flushes each change.
func essentialTables() []string {
	return append(tsdb.EssentialTables(), auth.TableName, access.TableName)
}

// Verify describes the state of a store, and fails unless it is sound.
func Verify(ctx context.Context, data datadir.Flags, out io.Writer) error {
	report, err := inspect(ctx, data, out)
	if err != nil || len(report.Damage) == 0 {
		return err
	}
	advice := report.Repairable(essentialTables())
	if s3.IsURL(data.Where()) {
		advice = errors.New("if no node was running, restore a backup")
	} else if advice == nil {
		advice = errors.New(`restore a backup, or run "halite repair" to go on without what they hold`)
	}
	return fmt.Errorf("%d of %d files are damaged or missing; %w", len(report.Damage), report.Files, advice)
}

// Run repairs a store. It touches nothing unless there is damage that
// it can repair, and describes the loss first, so that a crash cannot hide it.
func Run(ctx context.Context, data datadir.Flags, out io.Writer) error {
	if s3.IsURL(data.Where()) {
		return errors.New("files in a bucket cannot be repaired; restore a backup to a new prefix")
	}
	report, err := inspect(ctx, data, out)
	if err != nil || len(report.Damage) == 0 {
		return err
	}
	if err := report.Repairable(essentialTables()); err != nil {
		return fmt.Errorf("nothing was changed; %w", err)
	}
	dir, err := datadir.Open(data.Data, data.KeyFile)
	if err != nil {
		return err
	}
	defer dir.Close()
	asidePath := filepath.Join(data.Data, datadir.AsideDir)
	aside, err := storage.OpenDir(asidePath)
	if err != nil {
		return err
	}
	defer aside.Close()
	report, err = colstore.Repair(ctx, colstore.RepairOptions{Storage: dir, Aside: aside, Essential: essentialTables()})
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, describeRepair(report, asidePath))
	return err
}

func inspect(ctx context.Context, data datadir.Flags, out io.Writer) (*colstore.Report, error) {
	dir, err := datadir.InspectPlace(ctx, data.Where(), data.KeyFile)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	report, err := colstore.Verify(ctx, dir)
	if err != nil && s3.IsURL(data.Where()) {
		return nil, fmt.Errorf("%s: %w", data.Where(), err)
	} else if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", data.Data, err)
	}
	_, err = io.WriteString(out, describe(report))
	return report, err
}
