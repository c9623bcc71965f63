package wire

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

var someSeries = []index.Series{
	{Labels: labels.FromStrings("__name__", "up", "job", "a"), Key: index.Key{Salt: 3, Metric: 1, ID: 300}},
	{Labels: labels.FromStrings("long", strings.Repeat("é", 40_000), "edge", strings.Repeat("x", 255)), Key: index.Key{Salt: 255, Metric: math.MaxUint32, ID: math.MaxUint64}},
	{Labels: labels.EmptyLabels()},
}

// These are the examples of docs/formats/queries.md.
func TestBytesAreAsDocumented(t *testing.T) {
	require.Equal(t, "01"+"0301ac02"+"12"+"085f5f6e616d655f5f"+"027570"+"036a6f62"+"0161", hex.EncodeToString(AppendSeries(nil, someSeries[:1])))
	run := column.Run{Times: []int64{10, 25, 40}, Values: []float64{1, 1, 1.5}}
	require.Equal(t, "03140a00"+"0362f03f006108"+"00", hex.EncodeToString(AppendRun(nil, &run)))
}

func TestSeriesAndMatchersComeBack(t *testing.T) {
	matchers := []*labels.Matcher{labels.MustNewMatcher(labels.MatchNotRegexp, "job", "a.*|b"), labels.MustNewMatcher(labels.MatchEqual, "é", "")}
	d := NewDecoder(AppendSpan(AppendMatchers(AppendSeries(nil, someSeries), matchers), column.AllTime()))
	require.Equal(t, someSeries, d.Series())
	decoded := d.Matchers()
	require.Len(t, decoded, 2)
	for i, m := range decoded {
		require.Equal(t, matchers[i].String(), m.String())
	}
	require.False(t, decoded[0].Matches("ab"))
	require.Equal(t, column.AllTime(), d.Span())
	require.NoError(t, d.Finish())
}

func TestRunsComeBackBitForBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var got column.Run
	for range 500 {
		var want column.Run
		kinds := 1 + rng.IntN(3)
		for range rng.IntN(20) {
			bits := rng.Uint64() >> rng.IntN(65) << rng.IntN(65)
			want.Append(int64(rng.Uint64())>>rng.IntN(64), column.Number{Kind: column.Kind(rng.IntN(kinds)), Bits: bits})
		}
		message := AppendRun(nil, &want)
		d := NewDecoder(message)
		d.Run(&got)
		require.NoError(t, d.Finish())
		require.Equal(t, want.Len(), got.Len())
		for i := range want.Len() {
			require.Equal(t, want.Times[i], got.Times[i])
			require.Equal(t, want.At(i), got.At(i))
		}
		d = NewDecoder(message[:rng.IntN(len(message))])
		d.Run(&got)
		require.ErrorIs(t, d.Finish(), ErrMalformed)
	}
}

func TestSeriesAreDecodedInOneAllocation(t *testing.T) {
	message := AppendSeries(nil, someSeries)
	require.LessOrEqual(t, testing.AllocsPerRun(10, func() { NewDecoder(message).Series() }), 2.0, "the decoder and the list")
}

func FuzzDecoder(f *testing.F) {
	f.Add(AppendSeries(nil, someSeries[:1]))
	f.Add(AppendMatchers(nil, []*labels.Matcher{labels.MustNewMatcher(labels.MatchRegexp, "a", "b+")}))
	f.Add(AppendRun(nil, &column.Run{Times: []int64{1, 2}, Values: []float64{1, 2}, Kinds: []column.Kind{column.Int, column.Empty}}))
	f.Add([]byte{1, 0, 0, 0, 3, longField, 0, 0})
	f.Fuzz(func(t *testing.T, message []byte) {
		series := NewDecoder(message).Series()
		for _, s := range series {
			_ = s.Labels.String() // panics on a malformed set
		}
		require.Equal(t, series, NewDecoder(AppendSeries(nil, series)).Series())
		for _, m := range NewDecoder(message).Matchers() {
			m.Matches("a")
		}
		NewDecoder(message).Texts()

		var run, again column.Run
		NewDecoder(message).Run(&run)
		NewDecoder(AppendRun(nil, &run)).Run(&again)
		for i := range run.Len() {
			require.Equal(t, run.Times[i], again.Times[i])
			require.Equal(t, run.At(i), again.At(i))
		}
	})
}
