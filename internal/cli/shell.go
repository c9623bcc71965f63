package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/halitedb/halite/colstore/shell"
	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/internal/textfile"
	"github.com/halitedb/halite/tsdb"
)

// Shell runs HBase's commands on a server's tables.
type Shell struct {
	// Script is a file of commands, or "-" for standard input. With none they are
	// typed at the process's terminal.
	Script  string
	Version string
}

// Run returns an error for a script that fails, but not for a typed command that does.
func (c Shell) Run(ctx context.Context, env Env) error {
	client, err := env.DialTables(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.Tables(ctx); err != nil {
		return withServerHint(err)
	}
	sh := shell.New(client, shell.Options{
		Stdout: env.Stdout, Stderr: env.Stderr, Version: c.Version,
		Width: func() int { return terminalWidth(env.Stdout) },
		Formatters: map[string]func(context.Context) shell.Formatter{
			tsdb.TableName: func(ctx context.Context) shell.Formatter { return sampleFormatter(ctx, client) },
		},
		ReadLines: readSplitsFile,
	})
	if c.Script == "" {
		return sh.Interact(ctx, historyDir())
	}
	return withLines(c.Script, env.Stdin, func(name string, next func() (string, error)) error {
		if err := sh.RunScript(ctx, next); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// withLines passes to use the file's name for messages, and a source of its lines
// that ends with io.EOF.
func withLines(file string, stdin io.Reader, use func(name string, next func() (string, error)) error) error {
	if err := textfile.Check([]string{file}); err != nil {
		return err
	}
	return textfile.Read(file, stdin, progress.New(io.Discard), func(f textfile.File) error {
		return use(f.Name, func() (string, error) {
			if !f.Next() {
				return "", cmp.Or(f.Err(), io.EOF)
			}
			if f.TooLong {
				return "", f.TooLongError()
			}
			return string(f.Text), nil
		})
	})
}

func readSplitsFile(file string) (lines []string, _ error) {
	if file == textfile.StandardStream {
		return nil, errors.New("name a file, not standard input")
	}
	err := withLines(file, nil, func(_ string, next func() (string, error)) error {
		for {
			line, err := next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			lines = append(lines, line)
		}
	})
	return lines, err
}

// terminalWidth is 0 if out is not a terminal.
func terminalWidth(out io.Writer) (width int) {
	if file, ok := out.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return width
}

// historyDir is empty if the user has no home.
func historyDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "halite", "shell")
}
