package fuzzkit

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPieces(t *testing.T) {
	f := func(text string, want ...string) {
		t.Helper()
		var got []string
		for _, p := range piecesOf(text) {
			got = append(got, text[p.start:p.end])
		}
		require.Equal(t, want, got)
	}
	f(`{"a":[1,2]}`, `a`, `"a"`, `1`, `1`, `2`, `2`, `[1,2]`, `"a":[1,2]`, `{"a":[1,2]}`, `{"a":[1,2]}`)
	f("m=5s&x", "m", "5", "s", "m=5s", "x", "x")
	f("a,b\nc", "a", "a", "b", "a,b", "c", "c")
	f("")
}

func TestMostEditsKeepJSONWhole(t *testing.T) {
	const seed = `{"start":1,"queries":[{"metric":"m","tags":{"h":"a"}},{"rate":true,"tsuids":["x","y"]}]}`
	known, random := vocabularyOf([]string{seed}), rand.NewChaCha8([32]byte{})
	made, whole := map[string]bool{}, 0
	for edit := make([]byte, editSize); len(made) < 500; {
		_, _ = random.Read(edit)
		if text := known.apply(seed, edit); !made[text] {
			if made[text] = true; json.Valid([]byte(text)) {
				whole++
			}
		}
	}
	require.Greater(t, whole, len(made)/2)
}
