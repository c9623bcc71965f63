package shell

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
)

var update = flag.Bool("update", false, "rewrite the output in testdata")

// fixture is a shell on a store whose clock stands still, and whose table "system" is protected.
type fixture struct {
	*Shell
	t      *testing.T
	output *strings.Builder
}

func newFixture(t *testing.T) fixture {
	now := func() time.Time { return time.UnixMilli(1700000000000) }
	store := servicetest.Store(t, colstore.Options{Now: now})
	_, err := store.CreateTable(colstore.TableSchema{Name: "system", Families: []colstore.FamilySchema{{Name: "s"}}})
	require.NoError(t, err)
	output := new(strings.Builder)
	readLines := func(file string) ([]string, error) {
		if file != "splits.txt" {
			return nil, os.ErrNotExist
		}
		return []string{"m", "", `\xFF`}, nil
	}
	return fixture{New(service.Protect(service.Embed(store), "system"), Options{Stdout: output, Stderr: output, Version: "halite 1.2.3", Now: now, ReadLines: readLines}), t, output}
}

func (f fixture) try(ctx context.Context, lines ...string) (string, error) {
	f.output.Reset()
	err := f.RunScript(ctx, func() (line string, _ error) {
		if len(lines) == 0 {
			return "", io.EOF
		}
		line, lines = lines[0], lines[1:]
		return line, nil
	})
	return strings.ReplaceAll(f.output.String(), "Took 0.0000 seconds\n", ""), err
}

func (f fixture) ok(lines ...string) string {
	f.t.Helper()
	output, err := f.try(f.t.Context(), lines...)
	require.NoError(f.t, err, output)
	return output
}

// In a transcript, "> " starts a script and "| " continues it. What it prints
// follows, without the lines that time it.
func TestTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	input := regexp.MustCompile(`(?m)^(?:\n?#.*\n|> .*\n(?:\| .*\n)*)`)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			require.NoError(t, err)
			f := newFixture(t)
			var got string
			for _, block := range input.FindAllString(string(want), -1) {
				got += block
				if script, ok := strings.CutPrefix(block, "> "); ok {
					output, err := f.try(t.Context(), strings.Split(strings.TrimSuffix(script, "\n"), "\n| ")...)
					require.Equal(t, err != nil, strings.Contains(output, "ERROR: "), script)
					got += output
				}
			}
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(got), 0o644))
				return
			}
			require.Equal(t, string(want), got)
		})
	}
}

func TestScriptStopsAtItsFirstError(t *testing.T) {
	f := newFixture(t)
	_, err := f.try(t.Context(), "create 't',", "'f'", "", "disable_all 't'", "n", "put 't', 'r',", "'g:q', 'v'", "create 'u', 'f'")
	require.EqualError(t, err, "stopped at line 6")
	require.Equal(t, "Table u does not exist\n", f.ok("exists 'u'", "exit", "nonsense"))
}

func TestColumnsWrapOnATerminal(t *testing.T) {
	f := newFixture(t)
	f.opts.Width = func() int { return 50 }
	f.ok("create 't', 'f'", "put 't', '日本語日本語日本', 'f:q', 'one two', 1")
	require.Equal(t, `ROW          COLUMN+CELL
 日本語日本  column=f:q, timestamp=1, value=one
 語日本      two
1 row(s)
`, f.ok("scan 't', FORMATTER => 'toString'"))
}

func TestNoByteSteersTheTerminal(t *testing.T) {
	f := newFixture(t)
	hostile := `\u009b\u202e\u2028`
	for b := range 256 {
		hostile += fmt.Sprintf(`\x%02x`, b)
	}
	f.opts.Formatters = map[string]func(context.Context) Formatter{"t": func(context.Context) Formatter { return converters["toString"].format }}
	for _, width := range []int{0, 80} {
		f.opts.Width = func() int { return width }
		var all string
		for _, line := range []string{
			`create 't', {NAME => "f\u202e", METADATA => {"@" => "@"}}, 'f', SPLITS => ["@"]`, `describe 't'`, `list_regions 't'`,
			`append 't', "@", "f:@", "@"`, `scan 't'`, `scan 't', FORMATTER => 'toString'`, `get 't', "@", "f:@:toString"`,
			`count 't', INTERVAL => 1`, `list_sizes`, `scan "@"`, `scan 't', FILTER => "@"`, `list "(@"`, "\x1b[2J",
		} {
			output, _ := f.try(t.Context(), strings.ReplaceAll(line, "@", hostile))
			require.NotEmpty(t, output, line)
			all += output
		}
		require.True(t, utf8.ValidString(all))
		require.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}\x{2028}]`, all)
		require.Contains(t, all, `\x1B`)
	}
}

func (f fixture) fill(rows int) {
	f.ok("create 't', 'f'")
	var all []*colstore.Mutation
	for i := range rows {
		all = append(all, colstore.NewMutation(fmt.Appendf(nil, "\xff%05d", i)).Put("f", nil, []byte("v")))
	}
	require.NoError(f.t, f.svc.Mutate(f.t.Context(), "t", all...))
}

func TestScanStreamsAndStops(t *testing.T) {
	f := newFixture(t)
	f.fill(5000)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	f.opts.Formatters = map[string]func(context.Context) Formatter{"t": func(context.Context) Formatter {
		return func(c *colstore.Cell) (CellText, error) {
			if f.output.Len() > 0 {
				interrupt()
			}
			return converter(Binary).format(c)
		}
	}}
	output, err := f.try(ctx, "scan 't'")
	require.Error(t, err)
	require.True(t, strings.HasSuffix(output, "value=v\nERROR: interrupted\n"))
	require.Less(t, strings.Count(output, "\n"), 1000)

	f.opts.Formatters["t"] = func(context.Context) Formatter {
		return func(*colstore.Cell) (CellText, error) { return CellText{}, errors.New("no names") }
	}
	output, _ = f.try(t.Context(), "scan 't'")
	require.Equal(t, "ERROR: no names\n", output)
}

func TestPrefixDeleteSpansBatches(t *testing.T) {
	f := newFixture(t)
	f.fill(2*deleteBatch + 1)
	require.Equal(t, "2001 cell(s) deleted\n1 row(s)\n", f.ok("put 't', 'a', 'f', 1", `deleteall 't', {ROWPREFIXFILTER => "\xff"}`, "count 't'"))
}

func TestRegionsByName(t *testing.T) {
	f := newFixture(t)
	f.ok("create 't', 'f', SPLITS => ['g', 'p', 'w']")
	names := regexp.MustCompile(`[0-9a-f]{32}`).FindAllString(f.ok("list_regions 't'"), -1)
	require.Len(t, names, 4)
	for _, refused := range []string{"merge_region '%[1]s', '%[3]s'", "merge_region '%[1]s', '%[1]s'", "split '%[1]s', 'h'", "split '%[1]s'"} {
		_, err := f.try(t.Context(), fmt.Sprintf(refused, names[0], names[1], names[2]))
		require.Error(t, err, refused)
	}
	f.ok(fmt.Sprintf("flush '%s'; split '%[1]s', 'c'; merge_region '%s', '%s', true", names[0], names[3], names[2]))
	require.Equal(t, "Total number of splits = 4\nc\ng\np\n", f.ok("get_splits 't'"))
}

func TestSizesPerFamily(t *testing.T) {
	f := newFixture(t)
	f.ok("create 't', 'a', 'b'; put 't', 'r', 'a:q', 'v'; flush 't'; put 't', 'r', 'b:q', 'v'")
	const some = `[1-9][\d.]* (B|KiB)`
	for _, line := range []string{"list_sizes 't'", "list_sizes", "status 'detailed'"} {
		require.Regexp(t, `\nt +a +1 +`+some+` +0 B\nt +b +0 +0 B +`+some+`\n`, f.ok(line))
	}
}

func TestCompletion(t *testing.T) {
	f := newFixture(t)
	f.ok("create 'emp', 'f'; create 'empty', 'f'")
	for typed, want := range map[string][]string{
		"sc": {"an "}, "list; t.get_c": {"ounter "}, "help 'sna": {"pshot'"},
		"scan 'em": {"p'", "pty'"}, `get("s`: {`ystem"`}, "describe ": {"'emp'", "'empty'", "'system'"},
		"": {"\t"}, "put 'emp', 'e": {"\t"}, "create_namespace 'e": nil,
	} {
		endings, _ := completer(func(typed string) ([]string, string) { return f.complete(t.Context(), typed) }).Do([]rune(typed), len(typed))
		var got []string
		for _, ending := range endings {
			got = append(got, string(ending))
		}
		require.Equal(t, want, got, typed)
	}
}

func TestEveryCommandIsInHelpAndInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/shell.md")
	require.NoError(t, err)
	f := newFixture(t)
	for _, name := range commandNames() {
		require.Contains(t, f.ok("help '"+name+"'"), ".\n")
		require.Regexp(t, "`"+name+"[` ]", string(manual))
	}
}
