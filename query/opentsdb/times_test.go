package opentsdb

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

func TestParseTime(t *testing.T) {
	const ms, hour, day = t0 * 1000, 3_600_000, 86_400_000
	now := time.UnixMilli(ms).In(time.FixedZone("", 2*3600))
	for text, want := range map[string]int64{
		"0": 0, "60": 60_000, "9999999999": 9999999999_000, "10000000000": 10000000000, "123ms": 123,
		"1717200000.5": ms + 500, "1717200000.025": ms + 25, "1717200000123": ms + 123, "1717200000123.0": -1,
		"now": ms, " NOW ": ms, "5ms-ago": ms - 5, "5s-ago": ms - 5000, "5m-ago": ms - 300_000, "2H-Ago": ms - 2*hour,
		"1d-ago": ms - day, "1w-ago": ms - 7*day, "1n-ago": ms - 30*day, "1y-ago": ms - 365*day,
		"2024/06/01": ms - 2*hour, "2024/6/1": ms - 2*hour, "2024/06/01-02:01": ms + 60_000, "2024/06/01 02:00:07": ms + 7000,
		"": -1, "-5": -1, "+5": -1, "1.": -1, ".5": -1, "1.2345": -1, "1e9": -1, "ms": -1, "1717200000123456789": -1,
		"0h-ago": -1, "h-ago": -1, "1-ago": -1, "1x-ago": -1, "99999y-ago": -1, "2024/02/30": -1, "2024/06/01-02": -1,
	} {
		got, err := parseTime(text, now)
		if want == -1 {
			require.ErrorIs(t, err, eval.ErrInvalid, text)
		} else {
			require.NoError(t, err, text)
			require.Equal(t, want, got, text)
		}
	}
}
