package workload

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const twoSeries = `{"metric":{"__name__":"a","empty":""},"timestamps":[1000,2000,3005],"values":["1.5","NaN","2"]}
{"metric":{"__name__":"b"},"timestamps":[1000],"values":["+Inf"]}
`

func TestCaptureMovesByWholeDaysAndLosesOnlyNonFiniteValues(t *testing.T) {
	c, err := parseCapture(strings.NewReader(twoSeries))
	require.NoError(t, err)
	all := received(t, Dataset{c.verbatim(1, Options{Day: testDay}.end())}, RemoteWrite)
	require.Len(t, all, 1)
	for _, points := range all {
		a, midnight := points[0].labels, testDay.UnixMilli()
		require.Equal(t, `{__name__="a"}`, a.String())
		require.Equal(t, []point{{a, midnight + 1000, 1.5}, {a, midnight + 3005, 2}}, points)
	}
}

func TestBadCaptureNamesTheCause(t *testing.T) {
	for line, cause := range map[string]string{
		`{"metric":{"job":"x"}}`:                                            `series 3: "metric" has no __name__`,
		`{"metric":{"__name__":"a"}}`:                                       `series 3: {__name__="a"} occurs twice`,
		`{"metric":{"__name__":"c"},"timestamps":[1]}`:                      "1 timestamps but 0 values",
		`{"metric":{"__name__":"c"},"timestamps":[2,2],"values":["1","1"]}`: "not after the one before",
		`{"metric":{"__name__":"c"},"timestamps":[2],"values":["one"]}`:     `"one": invalid syntax`,
		`{"metric":{"__name__":"c"},"timestamps":[2],"val`:                  "unexpected EOF",
	} {
		_, err := parseCapture(strings.NewReader(twoSeries + line))
		require.ErrorContains(t, err, cause)
	}
}

func TestRealCaptureIsSentWhole(t *testing.T) {
	w := mustNew(t, "real", Options{Scale: 1, Day: testDay, Capture: "../../../testdata/scrapes.jsonl.gz"})
	var tally Tally
	samples := 0
	for number := range Shards {
		for batch := range w.Data.Batches(number, RemoteWrite, &tally) {
			samples += batch.Samples
		}
	}
	// Of 2,666 series, 17 hold nothing but NaN. Of 1,508,993 samples, 17,372 are NaN.
	require.Equal(t, 2666-17, tally.Series)
	require.Equal(t, 1_508_993-17_372, samples)
}

func FuzzCapture(f *testing.F) {
	f.Add(twoSeries)
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parseCapture(strings.NewReader(text)); err == nil {
			require.Positive(t, c.interval)
			require.Less(t, c.first, c.last)
		}
	})
}
