// Package shell is HBase's shell, for any service.Service.
//
// Invariants:
//   - Nothing that is stored, typed or reported by the service reaches the output
//     as a control character.
//   - A command's arguments are all checked before it changes anything.
//   - Memory does not grow with the size of a table or of a row.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/shell/internal/syntax"
)

// Options configure a Shell. The two writers are required.
type Options struct {
	Stdout, Stderr io.Writer
	// Width returns the columns of the terminal that Stdout is, or 0 if it is none.
	Width func() int
	// Version is what the command of that name prints.
	Version string
	// Formatters make, for one command, the default Formatter of the table that they are listed under.
	Formatters map[string]func(context.Context) Formatter
	// ReadLines reads a SPLITS_FILE. Without it that option is refused.
	ReadLines func(file string) ([]string, error)
	// Now times the commands.
	Now func() time.Time
}

// Shell runs commands, one at a time.
type Shell struct {
	svc       service.Service
	opts      Options
	out       *bufio.Writer
	variables map[string]string // to table names
	// confirm asks a question of whoever gives the commands.
	confirm func(question string) (bool, error)
}

// New returns a shell on svc.
func New(svc service.Service, opts Options) *Shell {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Width == nil {
		opts.Width = func() int { return 0 }
	}
	return &Shell{svc: svc, opts: opts, out: bufio.NewWriterSize(opts.Stdout, 32<<10), variables: map[string]string{}}
}

// errExit ends the session well.
var errExit = errors.New("exit")

// RunScript runs the lines that next returns, until io.EOF or exit. It stops at the
// first command that fails, prints why, and returns an error that names its line.
func (s *Shell) RunScript(ctx context.Context, next func() (string, error)) error {
	read := 0
	counted := func() (string, error) {
		read++
		return next()
	}
	s.confirm = func(question string) (bool, error) {
		s.say("%s", question)
		if err := s.out.Flush(); err != nil {
			return false, err
		}
		line, err := counted()
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		yes, isAnswer := parseAnswer(line)
		if !isAnswer {
			return false, errors.New("nothing was changed: in a script, the next line must answer y or n")
		}
		return yes, nil
	}
	for {
		line, err := counted()
		first := read
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = s.runLine(ctx, line, counted)
		}
		if errors.Is(err, errExit) {
			return nil
		} else if err != nil {
			s.report(err)
			return fmt.Errorf("stopped at line %d", first)
		}
	}
}

func parseAnswer(line string) (yes, isAnswer bool) {
	answer := strings.ToLower(strings.TrimSpace(line))
	yes = answer == "y" || answer == "yes"
	return yes, yes || answer == "n" || answer == "no"
}

func (s *Shell) report(err error) {
	fmt.Fprintln(s.opts.Stderr, "ERROR:", printable(err.Error()))
}

// say prints a line.
func (s *Shell) say(format string, args ...any) {
	s.out.WriteString(printable(fmt.Sprintf(format, args...)))
	s.out.WriteByte('\n')
}

// runLine runs the commands that begin on a line, up to the first that fails.
func (s *Shell) runLine(ctx context.Context, line string, more func() (string, error)) error {
	calls, err := syntax.Parse(line, more)
	if err != nil {
		return err
	}
	for _, call := range calls {
		if err := errors.Join(s.run(ctx, call), s.out.Flush()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shell) run(ctx context.Context, call syntax.Call) error {
	c, r, err := s.resolve(call)
	if err != nil {
		return err
	}
	began := s.opts.Now()
	if err := c.run(s, ctx, r); err != nil {
		return s.explain(ctx, err, r.table)
	}
	if c.name != "help" {
		s.say("Took %.4f seconds", s.opts.Now().Sub(began).Seconds())
	}
	if call.Variable != "" {
		s.variables[call.Variable] = r.table
		s.say("=> Hbase::Table - %s", r.table)
	}
	return nil
}

// resolve finds a call's command, and checks the shape of its arguments.
func (s *Shell) resolve(call syntax.Call) (*command, *request, error) {
	c, err := findCommand(call.Name)
	if err != nil {
		return nil, nil, err
	}
	if call.Variable != "" && c.name != "create" && c.name != "get_table" {
		return nil, nil, errors.New("a variable can hold only a table, from create or get_table")
	}
	if call.Receiver != "" {
		table, ok := s.variables[call.Receiver]
		switch {
		case !ok:
			return nil, nil, fmt.Errorf("unknown variable %s; set it with %[1]s = get_table 'NAME'", call.Receiver)
		case c.takesTable():
			call.Args = append([]syntax.Value{table}, call.Args...)
		case c.name != "help":
			return nil, nil, fmt.Errorf("%s is not a command on a table", c.name)
		}
	}
	r, err := c.bind(call.Args)
	return c, r, err
}

// explain puts an error about a table in HBase's words.
func (s *Shell) explain(ctx context.Context, err error, table string) error {
	var message string
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case errors.Is(err, colstore.ErrUnavailable):
		return fmt.Errorf("%w; try again shortly", err)
	case table == "":
		return err
	case errors.Is(err, colstore.ErrNoTable):
		message = "Unknown table " + table + "!"
	case errors.Is(err, colstore.ErrTableExists):
		message = "Table already exists: " + table + "!"
	case errors.Is(err, colstore.ErrNotDisabled):
		message = "Table " + table + " is enabled. Disable it first."
	case errors.Is(err, colstore.ErrDisabled):
		message = "Table " + table + " is disabled!"
	case errors.Is(err, colstore.ErrNoNamespace):
		message = "Unknown namespace " + colstore.NamespaceOf(table) + "!"
	case errors.Is(err, colstore.ErrNoFamily):
		d, describeErr := s.svc.Outline(ctx, table)
		if describeErr != nil {
			return err
		}
		var names []string
		for _, f := range d.Schema.Families {
			names = append(names, f.Name+":*")
		}
		message = "Unknown column family! Valid column names: " + strings.Join(names, ", ")
	default:
		return err
	}
	return errors.New(message)
}
