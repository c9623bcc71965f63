package visibility

import (
	"slices"
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string) *Expression {
	t.Helper()
	e, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

func nested(depth int) string { return strings.Repeat("(", depth) + "a" + strings.Repeat(")", depth) }

var canonicalForms = map[string]string{
	"a":                              "a",
	" ( hr | audit )\t& !intern\r\n": "!intern&(audit|hr)",
	`"plain"&A-z_0:9./`:              "A-z_0:9./&plain",
	`"two words"|"\"\\é"`:            `"\"\\é"|"two words"`,
	"c&(b&(a&c))":                    "a&b&c",
	"(a|a)&(b|c)&(c|b)":              "a&(b|c)",
	"!(!a)":                          "a",
	"c|!(!(b|a))":                    "a|b|c",
	"!(b&a)":                         "!(a&b)",
	nested(maxNesting):               "a",
	strings.Repeat("a|", MaxLength/2-1) + "bb": "a|bb",
}

func TestSpellingsShareACanonicalForm(t *testing.T) {
	for text, want := range canonicalForms {
		if got := mustParse(t, text).String(); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "character 1: expected a label or (, found the end",
		" ":                              "character 2: expected a label or (, found the end",
		"a|b&c":                          "character 4: & and | are mixed",
		"!!a":                            "character 2: expected a label or (, found '!'",
		"a&&b":                           "character 3: expected a label or (, found '&'",
		"a b":                            "character 3: expected & or |, found 'b'",
		"a\x00":                          `character 2: expected & or |, found '\x00'`,
		"a)":                             "character 2: expected & or |, found ')'",
		"(a":                             "character 3: expected &, | or ), found the end",
		`"é"|“b”`:                        "character 5: expected a label or (, found '“'",
		`""`:                             "a label is empty",
		`"a`:                             `expected a closing "`,
		`"a\n"`:                          `expected " or \ after \, found 'n'`,
		"\"\xff\"":                       "must be UTF-8",
		nested(maxNesting + 1):           "nest more than 32 deep",
		strings.Repeat("a", MaxLength+1): "4097 bytes: the limit is 4096",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestLabelsAreListedUnquoted(t *testing.T) {
	if got := mustParse(t, `(b|"a \"x\"")&!(b&c)`).Labels(); !slices.Equal(got, []string{`a "x"`, "b", "c"}) {
		t.Errorf("got %q", got)
	}
}

func TestWhoIsAdmitted(t *testing.T) {
	holding := func(labels ...string) Authorizations { return Authorizations{Labels: labels} }
	const staff = "(hr|audit)&!intern"
	for _, c := range []struct {
		expression string
		reader     Authorizations
		want       bool
	}{
		{staff, holding(), false},
		{staff, holding("audit"), true},
		{staff, holding("HR"), false},
		{staff, holding("hr", "intern"), false},
		{staff, holding("hr", "intern").Narrow([]string{"hr"}), false},
		{staff, holding("hr", "intern").Narrow([]string{"hr"}).Narrow([]string{"hr"}), false},
		{staff, holding("hr", "audit").Narrow([]string{"hr"}), true},
		{staff, holding("hr").Narrow([]string{"audit"}), false},
		{staff, Authorizations{All: true}.Narrow([]string{"hr"}), true},
		{staff, Authorizations{All: true}.Narrow(nil), false},
		{"a&!a", Authorizations{All: true}, true},
		{"!intern", holding(), true},
		{"!(!a&b)", holding("a", "b"), true},
		{"!(!a&b)", holding("a", "b").Narrow(nil), false},
	} {
		if got := mustParse(t, c.expression).Admits(c.reader); got != c.want {
			t.Errorf("%s for %+v: got %v", c.expression, c.reader, got)
		}
	}
}

// FuzzParse checks the package's invariants. The bits of held and kept pick labels.
func FuzzParse(f *testing.F) {
	for text := range canonicalForms {
		f.Add(text, uint8(0b111), uint8(0b010))
	}
	f.Fuzz(func(t *testing.T, text string, held, kept uint8) {
		e, err := Parse(text)
		if err != nil {
			return
		}
		again := mustParse(t, e.String())
		if again.String() != e.String() || len(e.String()) > len(text) || !slices.Equal(again.Labels(), e.Labels()) {
			t.Fatalf("%q became %s, then %s", text, e, again)
		}
		pick := func(bits uint8) (labels []string) {
			for i, label := range e.Labels() {
				if bits>>(i%8)&1 == 1 {
					labels = append(labels, label)
				}
			}
			return labels
		}
		reader := Authorizations{Labels: pick(held)}
		if e.Admits(reader.Narrow(pick(kept))) && !e.Admits(reader) {
			t.Fatalf("%s: narrowing %q to %q shows more", e, reader.Labels, pick(kept))
		}
	})
}
