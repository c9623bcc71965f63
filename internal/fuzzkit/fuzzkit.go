// Package fuzzkit lets Go's fuzzer reach past a syntax check.
//
// The fuzzer changes bytes, which nearly always breaks a name, a quote or a bracket,
// so that what follows the parser sees little but the seeds. Here it also gets a
// list of edits, each of which swaps, adds or removes a whole piece of the text.
package fuzzkit

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	editSize = 5 // what to do (1), to which piece (2), and with which other (2)
	maxEdits = 12
)

var (
	awkwardNumbers = strings.Fields(`0 -0 1 -1 2 255 256 65536 2147483647 2147483648 4294967296 9999999999999 253402300800
		9007199254740993 9223372036854775807 -9223372036854775808 18446744073709551615 18446744073709551616 0.5 1e-320 1e308 1e999`)
	awkwardValues = append(strings.Fields(`null true "" '' [] {} [null] [[]] [{}] "\u0000" "\ud800" "é" "NaN" NaN -Inf *`),
		"", `"`+strings.Repeat("x", 300)+`"`)
)

// Text fuzzes check with the seeds, and with what changed bytes and edits make of them.
// The edits take their pieces from all the seeds.
func Text(f *testing.F, seeds []string, check func(t *testing.T, text string)) {
	known := vocabularyOf(seeds)
	for _, seed := range seeds {
		f.Add(seed, []byte{})
	}
	f.Fuzz(func(t *testing.T, text string, edits []byte) {
		text = known.apply(text, edits)
		defer func() {
			if t.Failed() {
				t.Logf("the edited text is %q", text)
			}
		}()
		check(t, text)
	})
}

// Files returns the text of each file that matches a pattern, for making seeds.
func Files(f *testing.F, pattern string) (texts []string) {
	names, err := filepath.Glob(pattern)
	require.NoError(f, err)
	require.NotEmpty(f, names, pattern)
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(f, err)
		texts = append(texts, string(text))
	}
	return texts
}

// vocabulary has the distinct pieces of some texts, by kind.
type vocabulary map[kind][]string

func vocabularyOf(texts []string) vocabulary {
	v := vocabulary{}
	for _, text := range texts {
		for _, p := range piecesOf(text) {
			v[p.kind] = append(v[p.kind], text[p.start:p.end])
		}
	}
	for kind, pieces := range v {
		slices.Sort(pieces)
		v[kind] = slices.Compact(pieces)
	}
	return v
}

func (v vocabulary) apply(text string, edits []byte) string {
	count := min(len(edits)/editSize, maxEdits)
	for edit := range slices.Chunk(edits[:count*editSize], editSize) {
		pieces := piecesOf(text)
		if len(pieces) == 0 {
			break
		}
		p := pieces[int(binary.LittleEndian.Uint16(edit[1:]))%len(pieces)]
		text = v.edit(text, p, edit[0], int(binary.LittleEndian.Uint16(edit[3:])))
	}
	return text
}

func (v vocabulary) edit(text string, p piece, action byte, choice int) string {
	before, after, others := text[:p.start], text[p.end:], v[p.kind]
	switch separator := string(p.kind); {
	case p.kind.isItem() && action%4 == 0:
		if rest, ok := strings.CutPrefix(after, separator); ok {
			return before + rest
		}
		return strings.TrimSuffix(before, separator) + after
	case p.kind.isItem() && action%4 != 1:
		after = separator + text[p.start:]
	case p.kind == number && action%4 != 1, action%8 == 0:
		others = awkwardNumbers
	case action%4 == 2:
		others = awkwardValues
	}
	if len(others) == 0 {
		return text
	}
	return before + others[choice%len(others)] + after
}
