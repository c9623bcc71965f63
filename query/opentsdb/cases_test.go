package opentsdb

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A queryCase is a line of testdata/queries.jsonl. Its expected values were
// worked out by a model from OpenTSDB 2.4's source, not by running it.
type queryCase struct {
	Name       string
	Put        []string
	Query      json.RawMessage
	Want       []result
	WantStatus int `json:"want_status"`
}

func readCases(t testing.TB) (cases []queryCase) {
	text, err := os.ReadFile("testdata/queries.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		var c queryCase
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		cases = append(cases, c)
	}
	return cases
}

func TestCases(t *testing.T) {
	s, cases := newServer(t, Options{}), readCases(t)
	for _, c := range cases {
		s.put(c.Put...)
	}
	s.fromMemoryAndFiles(t, func(t *testing.T) {
		for _, c := range cases {
			t.Run(c.Name, func(t *testing.T) {
				s := *s
				s.t = t
				if c.WantStatus != 0 {
					s.expectError(string(c.Query), c.WantStatus, "")
				} else if diff := diffResults(t, c.Want, s.results(string(c.Query))); diff != "" {
					t.Error(diff)
				}
			})
		}
	})
}

// diffResults compares results in any order. Two integers must be equal, and
// other numbers agree to nine digits.
func diffResults(t testing.TB, want, got []result) string {
	head := func(r result) string {
		return fmt.Sprint(r.Metric, r.Tags, slices.Sorted(slices.Values(r.AggregateTags)))
	}
	if len(want) != len(got) {
		return fmt.Sprintf("got %d results, want %d", len(got), len(want))
	}
	for _, w := range want {
		i := slices.IndexFunc(got, func(g result) bool { return head(g) == head(w) })
		if i < 0 {
			return "no result for " + head(w)
		}
		var wantPoints, gotPoints map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(w.DPS, &wantPoints))
		require.NoError(t, json.Unmarshal(got[i].DPS, &gotPoints))
		for at, v := range wantPoints {
			if !sameValue(v, gotPoints[at]) {
				return fmt.Sprintf("%s at %s: got %s, want %s", head(w), at, gotPoints[at], v)
			}
		}
		if len(gotPoints) != len(wantPoints) {
			return fmt.Sprintf("%s:\n got %s\nwant %s", head(w), got[i].DPS, w.DPS)
		}
	}
	return ""
}

func sameValue(a, b json.RawMessage) bool {
	x, errX := json.Number(a).Float64()
	y, errY := json.Number(b).Float64()
	if errX != nil || errY != nil || !strings.ContainsAny(string(a)+string(b), ".eE") {
		return string(a) == string(b)
	}
	return math.Abs(x-y) <= 1e-9*max(math.Abs(x), 1e-3)
}
