package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/internal/bench/workload"
)

func matrix(series ...string) string {
	return `{"status":"success","data":{"resultType":"matrix","result":[` + strings.Join(series, ",") + `]}}`
}

func seriesOf(host string, values ...string) string {
	for i, v := range values {
		values[i] = fmt.Sprintf(`[%d,%q]`, i, v)
	}
	return fmt.Sprintf(`{"metric":{"host":%q,"dc":"x"},"values":[%s]}`, host, strings.Join(values, ","))
}

func mustParse(t *testing.T, body string) answer {
	a, err := parseAnswer(new(fastjson.Parser), []byte(body))
	require.NoError(t, err)
	return a
}

func TestAnswersDiffer(t *testing.T) {
	a, b := seriesOf("a", "100", "200"), seriesOf("b", "300")
	for _, c := range []struct {
		other    string
		likeness workload.Likeness
		want     string
	}{
		{matrix(b, a), workload.Exact, ""},
		{matrix(a, `{"metric":{"__name__":"m","dc":"x","host":"b"},"value":[0,"300"]}`), workload.Exact, ""},
		{matrix(a), workload.Exact, "2 series against 1"},
		{matrix(a, seriesOf("c", "300")), workload.Rates, "different labels"},
		{matrix(a, seriesOf("c", "300")), workload.RankedRates, ""},
		{matrix(a, seriesOf("b", "300", "0")), workload.RankedRates, "3 points against 4"},
		{matrix(a, seriesOf("b", "301")), workload.Exact, "600 against 601"},
		{matrix(a, seriesOf("b", "301")), workload.Rates, ""},
		{matrix(a, seriesOf("b", "330")), workload.Rates, "600 against 630"},
		{matrix(a, seriesOf("b", "NaN")), workload.Rates, "600 against NaN"},
		{matrix(seriesOf("a", "0", "200"), seriesOf("b", "400")), workload.Exact, "belong to different series"},
	} {
		err := mustParse(t, matrix(a, b)).differs(mustParse(t, c.other), c.likeness)
		if c.want == "" {
			require.NoError(t, err, c.other)
		} else {
			require.ErrorContains(t, err, c.want, c.other)
		}
	}
}

func TestListsDiffer(t *testing.T) {
	for one, other := range map[string]string{
		`{"data":["a","b"]}`:                  `{"data":["a","c"]}`,
		`{"data":[{"__name__":"a","k":"v"}]}`: `{"data":[{"__name__":"b","k":"v"}]}`,
		`[{"dps":{"1":2,"2":3}}]`:             `[{"dps":{"1":2}}]`,
	} {
		require.NoError(t, mustParse(t, one).differs(mustParse(t, one), workload.Exact))
		require.Error(t, mustParse(t, one).differs(mustParse(t, other), workload.Exact))
	}
}

func TestEmptyAnswerIsAnError(t *testing.T) {
	for _, body := range []string{matrix(), `{"data":[]}`, `[]`, `[{"dps":{}}]`, `{"status":"error"}`} {
		_, err := parseAnswer(new(fastjson.Parser), []byte(body))
		require.ErrorIs(t, err, errEmpty, body)
	}
}

// holding answers verify's two questions.
type holding struct{ samples, sum string }

func (h holding) Get(_ context.Context, uri string) ([]byte, error) {
	switch {
	case h.samples == "":
		return []byte(matrix()), nil
	case strings.Contains(uri, "count_over_time"):
		return []byte(matrix(seriesOf("", h.samples))), nil
	}
	return []byte(matrix(seriesOf("", h.sum))), nil
}

func TestVerifyNoticesLostDoubledAndChangedSamples(t *testing.T) {
	sent := &workload.Tally{Metrics: map[string]*workload.Total{"m": {Samples: 10, Sum: 55, Magnitude: 55}}}
	require.NoError(t, verify(t.Context(), holding{"10", "55.00000001"}, sent))
	require.EqualError(t, verify(t.Context(), holding{}, sent), "holds 0 samples of m, but was sent 10")
	require.ErrorContains(t, verify(t.Context(), holding{"11", "55"}, sent), "holds 11 samples")
	require.ErrorContains(t, verify(t.Context(), holding{"10", "54"}, sent), "add up to 54")
}

func FuzzAnswer(f *testing.F) {
	f.Add(matrix(seriesOf("a", "1")))
	f.Add(`[{"dps":{"1":2}}]`)
	f.Fuzz(func(t *testing.T, body string) {
		if a, err := parseAnswer(new(fastjson.Parser), []byte(body)); err == nil {
			require.Positive(t, a.series)
		}
	})
}
