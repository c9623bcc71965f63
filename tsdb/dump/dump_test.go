package dump_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/internal/fuzzkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

func golden(t testing.TB) []byte {
	text, err := os.ReadFile("testdata/v1.jsonl")
	require.NoError(t, err)
	return text
}

// rewrite decodes lines and writes them again.
func rewrite(text []byte) ([]byte, error) {
	var out bytes.Buffer
	var decoder dump.Decoder
	w := dump.NewWriter(&out)
	for line := range bytes.Lines(text) {
		r, err := decoder.Decode(line)
		if err != nil {
			return nil, err
		}
		switch r.Kind {
		case dump.KindHeader:
			w.Header()
		case dump.KindSeries:
			var series labels.ScratchBuilder
			for _, l := range r.Labels {
				series.Add(string(l.Name), string(l.Value))
			}
			w.Samples(series.Labels(), &r.Samples)
			w.Exemplars(series.Labels(), r.Exemplars)
		case dump.KindMetadata:
			w.Metadata(r.Metadata)
		case dump.KindEnd:
			w.End()
		}
	}
	return out.Bytes(), w.Err()
}

func TestGoldenFile(t *testing.T) {
	text := golden(t)
	again, err := rewrite(text)
	require.NoError(t, err)
	require.Equal(t, string(text), string(again))

	page, err := os.ReadFile("../../docs/formats/export.md")
	require.NoError(t, err)
	require.Contains(t, string(page), string(text))

	lines := bytes.Split(text, []byte("\n"))
	decode := func(line int) *dump.Record {
		r, err := new(dump.Decoder).Decode(lines[line])
		require.NoError(t, err)
		return r
	}
	require.Equal(t, &histogram.Histogram{
		CounterResetHint: histogram.CounterReset, Count: 6, ZeroCount: 1, Sum: 7.5, ZeroThreshold: 0.001,
		PositiveSpans: []histogram.Span{{Length: 2}}, PositiveBuckets: []int64{3, -1},
	}, decode(1).Samples.Histograms[0].Int)
	require.Equal(t, column.Number{Bits: value.StaleNaN}, decode(2).Samples.At(2))
	r := decode(4)
	require.Equal(t, "Zürich", string(r.Labels[1].Value))
	for i, want := range []column.Number{column.IntNumber(1<<53 + 1), {Bits: 1 << 63}, column.FloatNumber(math.Inf(-1)), {Bits: 0xfff8000000000123}} {
		require.Equal(t, want, r.Samples.At(i))
	}
}

func TestBadLinesNameTheirCause(t *testing.T) {
	const series = `{"series":{"__name__":"m"},`
	for line, cause := range map[string]string{
		series + `"times":[1,`:                 "not valid JSON",
		`[1]`:                                  `[1] is not an object with a field such as "series"`,
		series + `"times":[1,2],"values":[1]}`: "2 times but 1 values",
		series + `"times":[1],"values":[1],"starts":[1,2]}`:                "1 times but 2 starts",
		series + `"times":[1.5],"values":[1]}`:                             `in "times": 1.5 is not an integer`,
		series + `"times":[1],"values":[9223372036854775808]}`:             "is not an integer that fits an int64",
		series + `"times":[1],"values":[1e999]}`:                           "fits a float64",
		series + `"times":[1],"values":[null]}`:                            `in "values": null is not a number`,
		series + `"times":[1],"values":["NaN:0"]}`:                         "a NaN's bits",
		series + `"times":[1],"values":[{"count":1}]}`:                     "is not a histogram",
		series + `"times":[1],"values":[{"histogram":"int","hint":"up"}]}`: `in "hint"`,
		series + `"times":[1],"times":[2],"values":[1]}`:                   "occurs twice",
		series + `"time":[1]}`:                                             `unknown field "time"`,
		series + `"exemplars":[{"value":1}]}`:                              "is not an exemplar",
		`{"series":{"__name__":1}}`:                                        "1 is not a string",
		`{"metadata":{"metric":"m"},"x":1}`:                                `unknown field "x"`,
		series + `"times":[` + strings.Repeat("1,", 1<<20) + `1]}`:         "spread the series",
	} {
		_, err := new(dump.Decoder).Decode([]byte(line))
		require.ErrorContains(t, err, cause, "%.100s", line)
	}
}

func TestLargeExemplarsReadBack(t *testing.T) {
	for _, text := range []string{",", "\x01"} { // a line's two limits
		exemplars, trace := make([]exemplar.Exemplar, 800), labels.FromStrings("t", strings.Repeat(text, tsdb.MaxExemplarLabelBytes-1))
		for i := range exemplars {
			exemplars[i] = exemplar.Exemplar{Labels: trace, Ts: int64(i), HasTs: true}
		}
		var out bytes.Buffer
		dump.NewWriter(&out).Exemplars(labels.FromStrings("__name__", "m"), exemplars)
		var decoder dump.Decoder
		var read []exemplar.Exemplar
		for line := range bytes.Lines(out.Bytes()) {
			r, err := decoder.Decode(line)
			require.NoError(t, err)
			read = append(read, r.Exemplars...)
		}
		require.Equal(t, exemplars, read)
	}
}

func TestNoPartOfAnExportPassesForWhole(t *testing.T) {
	check := func(text []byte) error {
		var frame dump.Frame
		for line := range bytes.Lines(text) {
			if _, err := frame.Next(line); err != nil {
				return err
			}
		}
		return frame.Close()
	}
	whole := bytes.TrimSpace(golden(t))
	for n := range whole {
		require.Error(t, check(whole[:n]), "%d bytes", n)
	}
	require.NoError(t, check(whole))
	require.NoError(t, check(append(golden(t), whole...)))
	require.ErrorIs(t, check(append([]byte(dump.HeaderLine), whole...)), dump.ErrTruncated)
	require.ErrorContains(t, check([]byte(`{"halite_export":2,"more":1}`)), "format version 2")
}

func FuzzDecode(f *testing.F) {
	fuzzkit.Text(f, slices.Collect(strings.Lines(string(golden(f)))), func(t *testing.T, text string) {
		once, err := rewrite([]byte(text))
		if err != nil || !utf8.ValidString(text) {
			return
		}
		twice, err := rewrite(once)
		require.NoError(t, err)
		require.Equal(t, string(once), string(twice))
	})
}

func FuzzValuesSurvive(f *testing.F) {
	for _, x := range []float64{0, 1e15, 999999999999999.9, 1e-5, 5e-324, math.MaxFloat64, math.NaN()} {
		f.Add(math.Float64bits(x), "a\x00\"\\\n\u2028😀")
	}
	f.Fuzz(func(t *testing.T, bits uint64, text string) {
		text = strings.ToValidUTF8(text, "?")
		var samples dump.Samples
		samples.Append(int64(bits), column.Number{Kind: column.Float, Bits: bits})
		samples.Append(0, column.Number{Kind: column.Int, Bits: bits})
		var line bytes.Buffer
		dump.NewWriter(&line).Samples(labels.FromStrings(text, text), &samples)
		require.True(t, json.Valid(line.Bytes()), line.String())

		r, err := new(dump.Decoder).Decode(line.Bytes())
		require.NoError(t, err)
		require.Equal(t, []string{text, text}, []string{string(r.Labels[0].Name), string(r.Labels[0].Value)})
		require.Equal(t, samples.Times, r.Samples.Times)
		require.Equal(t, []column.Number{samples.At(0), samples.At(1)}, []column.Number{r.Samples.At(0), r.Samples.At(1)})
	})
}
