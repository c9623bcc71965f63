package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/halitedb/halite/internal/cli/internal/csvpoints"
	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/internal/textfile"
	"github.com/halitedb/halite/tsdb/dump"
)

// CSVOptions say what a CSV file cannot.
type CSVOptions = csvpoints.Options

// Import stores the content of files. "-", or no file, is standard input.
func Import(ctx context.Context, env Env, csv CSVOptions, files []string) error {
	if len(files) == 0 {
		if env.terminal() != nil {
			return errors.New("name the files to import, pipe one in, or use --remote-read")
		}
		files = []string{textfile.StandardStream}
	}
	if err := textfile.Check(files); err != nil {
		return err
	}
	return runImport(ctx, env, func(up *uploader) error {
		for _, name := range files {
			err := textfile.Read(name, env.Stdin, up.status, func(f textfile.File) error { return importFile(ctx, up, f, csv) })
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// runImport stores what feed adds, and reports the outcome.
func runImport(ctx context.Context, env Env, feed func(*uploader) error) error {
	began, status := time.Now(), progress.New(env.Stderr)
	server, err := env.connect(ctx, status)
	if err != nil {
		return err
	}
	up := newUploader(server, status)
	if err := up.reach(ctx); err != nil {
		return err
	}
	err = cmp.Or(feed(up), up.flush(ctx))
	status.End()
	status.Say(summary("imported", up.stored, began))
	if err != nil {
		return fmt.Errorf("%w\nThe import is not complete. It is safe to run it again", err)
	}
	return importOutcome(up.faults, up.stored != dump.Totals{}, up.abandoned)
}
