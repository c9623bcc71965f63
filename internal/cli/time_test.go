package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestParseTime(t *testing.T) {
	for offset, spellings := range map[time.Duration][]string{
		0:                      {"now", " NOW ", "2026-03-01T12:00:00Z", "2026-03-01T13:00+01:00", "2026-03-01 12:00", "2026-03-01t12:00:00z", "1772366400"},
		123 * time.Millisecond: {"2026-03-01T12:00:00.123Z", "1772366400.123", "1772366400123"},
		-12 * time.Hour:        {"2026-03-01", "20260301", "12h", "-12h", "12h ago", "12h-ago", "now-12h", "now - 11h60m"},
		24 * time.Hour:         {"now+1d"},
	} {
		for _, text := range spellings {
			millis, ok := parseTime(text, noon)
			require.True(t, ok, text)
			require.Equal(t, noon.Add(offset).UnixMilli(), millis, text)
		}
	}
	for _, text := range []string{"", "01/03/2026", "2026-02-30", "NaN", "1772366400000000", "soon", "now+", "1M", "1h-"} {
		_, ok := parseTime(text, noon)
		require.False(t, ok, text)
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("2026-03-01 12:00")
	f.Add("now-1h")
	f.Fuzz(func(t *testing.T, text string) {
		if millis, ok := parseTime(text, noon); ok && millis >= 0 && millis < leastMillis*1000 {
			again, _ := parseTime(Time{millis: millis}.String(), noon)
			require.Equal(t, millis, again)
		}
	})
}
