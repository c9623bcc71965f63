package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb/dump"
)

// PartialError is the error of an import that stored all but some faulty input.
type PartialError struct{ faults int64 }

func (e PartialError) Error() string {
	return count(e.faults, "problem") + " with the input, listed above; everything else was stored"
}

// ExitCode tells this outcome from a failure that left the work undone.
func (PartialError) ExitCode() int { return 2 }

// Import stores the content of files. "-", or no file, is standard input.
func Import(ctx context.Context, env Env, files []string) error {
	if len(files) == 0 {
		if file, ok := env.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return errors.New("name the files to import, pipe one in, or use --remote-read")
		}
		files = []string{standardStream}
	}
	// A mistyped name should show now, not after hours.
	for _, name := range files {
		if name == standardStream {
			continue
		}
		if info, err := os.Stat(name); err != nil {
			return fmt.Errorf("%s: %w", name, errors.Unwrap(err))
		} else if info.IsDir() {
			return fmt.Errorf("%s is a directory; name the files in it", name)
		}
	}
	return runImport(ctx, env, func(up *uploader) error {
		for _, name := range files {
			if err := importFile(ctx, up, env.Stdin, name); err != nil {
				return err
			}
		}
		return nil
	})
}

// runImport stores what feed adds, and reports the outcome.
func runImport(ctx context.Context, env Env, feed func(*uploader) error) error {
	began, status := time.Now(), &status{out: env.Stderr}
	server, err := env.connect(status)
	if err != nil {
		return err
	}
	up := newUploader(server, status)
	if err := up.reach(ctx); err != nil {
		return err
	}
	err = cmp.Or(feed(up), up.flush(ctx))
	status.end()
	status.say(summary("imported", up.stored, began))
	switch {
	case err != nil:
		return fmt.Errorf("%w\nThe import is not complete. It is safe to run it again", err)
	case up.faults > 0:
		return PartialError{up.faults}
	}
	return nil
}

func importFile(ctx context.Context, up *uploader, src io.Reader, name string) error {
	if name == standardStream {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		src = file
	}
	var size int64
	if file, ok := src.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
	}
	up.status.begin(ingest.Excerpt([]byte(filepath.Base(name))), size, true)

	text, err := openText(io.TeeReader(src, up.status))
	if err != nil {
		return up.refuse(ctx, origin{source: name}, err)
	}
	return importExport(ctx, up, name, text)
}

// importExport feeds up from the export format. Its lines go as they are, and
// the server decodes them.
func importExport(ctx context.Context, up *uploader, name string, text io.Reader) error {
	lines := newLineReader(text, dump.MaxLineBytes-1)
	var frame dump.Frame
	for lines.next() {
		here := origin{source: name, line: lines.number}
		data, err := frame.Next(lines.line)
		switch {
		case errors.Is(err, dump.ErrTruncated):
			err = up.refuse(ctx, here, fmt.Errorf("another export begins here, but %w", err))
		case err != nil:
			return up.refuse(ctx, here, fmt.Errorf("%w; the rest of the file was skipped", err))
		case lines.tooLong:
			err = up.refuse(ctx, here, fmt.Errorf("the line is longer than the limit of %d bytes", dump.MaxLineBytes))
		case data:
			err = up.add(ctx, here, lines.line)
		}
		if err != nil {
			return err
		}
	}
	if lines.err != nil {
		return up.refuse(ctx, origin{source: name, line: lines.number}, fmt.Errorf("the file is incomplete or damaged: %w", lines.err))
	}
	if err := frame.Close(); err != nil {
		return up.refuse(ctx, origin{source: name}, err)
	}
	return nil
}
