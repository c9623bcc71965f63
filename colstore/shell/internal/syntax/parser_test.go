package syntax

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/internal/fuzzkit"
)

func parse(text string) ([]Call, error) {
	first, rest, hasMore := strings.Cut(text, "\n")
	return Parse(first, func() (line string, _ error) {
		if !hasMore {
			return "", io.EOF
		}
		line, rest, hasMore = strings.Cut(rest, "\n")
		return line, nil
	})
}

func TestArguments(t *testing.T) {
	f := func(text string, want ...Value) {
		t.Helper()
		calls, err := parse(text)
		require.NoError(t, err, text)
		require.Equal(t, []Call{{Name: "c", Args: want}}, calls, text)
	}
	f(`c # 'comment'`)
	f(`c();`)
	f(`c 1_000, -2, 0, 1.5, true, READONLY`, "1000", "-2", "0", "1.5", "true", Word("READONLY"))
	f(`c '\x00\\\'#;'`, `\x00\'#;`)
	f(`c "\x00\xfF\101\0\n\t\"\\\u00e9\q"`, "\x00\xffA\x00\n\t\"\\éq")
	f(`c 'a', K => [1, {}], 'k' => 2`, "a", Hash{{"K", []Value{"1", Hash{}}}, {"k", "2"}})
	f(`c {A => 1}, B => 2`, Hash{{"A", "1"}}, Hash{{"B", "2"}})
	f("c 'a',\n\n{ # why\nK =>\n1,\n}\nignored", "a", Hash{{"K", "1"}})
	f("c 'two\nlines'", "two\nlines")

	f("hbase(main):001:0> c 'a',\nhbase(main):002:0* 'b'", "a", "b")
	f("hbase:001:0>\u00a0c\u00a0‘it’s’,’b’, ‘c', ‘1′, “\\x41”, K ⇒ 'e’", "it’s", "b", "c", "1", "A", Hash{{"K", "e"}})
	f(`c 'the ‘a’, ⇒ “b”'`, "the ‘a’, ⇒ “b”")
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		`c 'a' 'b'`:                     "expected a comma or the end of the command at: 'b'",
		`c 'a`:                          "ends before the closing quote",
		`c [1,`:                         "ends before the closing ]",
		`c emp`:                         "put emp in quotes",
		`c 007`:                         "octal",
		`c {1}`:                         "only pairs",
		`c A => 1, A => 2`:              "A is given twice",
		`c "\xZ"`:                       `expected \xNN`,
		`c "\ud800"`:                    "not a character",
		`c "#{i}"`:                      "Ruby code",
		`c Bytes.toBytes(1)`:            "Java code",
		`c 'a’, 'b'`:                    "close with a curly one",
		`'c'`:                           "expected a command",
		"c " + strings.Repeat("[", 100): "nested",
	} {
		_, err := parse(text)
		require.ErrorContains(t, err, want, text)
	}
}

// spell writes values in the plainest form that the language has.
func spell(values ...Value) string {
	var parts []string
	for _, v := range values {
		switch v := v.(type) {
		case string:
			parts = append(parts, "'"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(v)+"'")
			if strings.Contains(v, "\n") {
				parts[len(parts)-1] = `"\x` + strings.ReplaceAll(fmt.Sprintf("% x", v), " ", `\x`) + `"`
			}
		case Word:
			parts = append(parts, string(v))
		case []Value:
			parts = append(parts, "["+spell(v...)+"]")
		case Hash:
			var pairs []string
			for _, pair := range v {
				pairs = append(pairs, spell(pair.Key)+"=>"+spell(pair.Value))
			}
			parts = append(parts, "{"+strings.Join(pairs, ",")+"}")
		}
	}
	return strings.Join(parts, ",")
}

func FuzzParse(f *testing.F) {
	seeds := []string{
		`t = create 't', {NAME => 'f', VERSIONS => 3}, SPLITS => ["\x00\101", 1]; t.scan`,
		"hbase(main):001:0> get(‘a’,\n{COLUMN ⇒ “b\\u00e9”}) # c",
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		calls, err := parse(text)
		if err != nil {
			require.ErrorContains(t, err, "syntax error")
		}
		for _, call := range calls {
			again, err := parse("c " + spell(call.Args...))
			if err != nil { // the braces that spell adds count as nesting
				require.ErrorContains(t, err, "nested")
				continue
			}
			require.Equal(t, call.Args, again[0].Args)
		}
	})
}
