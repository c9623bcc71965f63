package ingest

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestRefusalsAreAllCountedButSeldomLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		refusals := NewRefusals(nil, slog.New(slog.NewTextHandler(&log, nil)))
		var tally Tally
		tally.Add(errors.New("first"), 1, func() []byte { return []byte("a\nb") })
		tally.Add(errors.New("second"), 2, func() []byte { return []byte("c") })

		for range 200 {
			refusals.Record("telnet", tally)
		}
		time.Sleep(logInterval)
		refusals.Record("telnet", tally)
		refusals.Record("put", tally)

		want := []string{
			`door=telnet reason=malformed count=3 error=first example="a b"`,
			`door=telnet reason=malformed count=600 `,
			`door=put reason=malformed count=3 `,
		}
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		if len(lines) != len(want) {
			t.Fatalf("logged:\n%s", log.String())
		}
		for i, line := range lines {
			if !strings.Contains(line, want[i]) {
				t.Errorf("line %d is %s, want %s", i, line, want[i])
			}
		}
		if got := testutil.ToFloat64(refusals.total.WithLabelValues("telnet", "malformed")); got != 603 {
			t.Errorf("counted %v, want 603", got)
		}
		if recent := refusals.Recent(); len(recent) != maxRecent || recent[maxRecent-1].Door != "put" {
			t.Errorf("%d recent incidents, ending in %+v", len(recent), recent[len(recent)-1])
		}
	})
}

func TestExcerpt(t *testing.T) {
	long := []byte(strings.Repeat("x", 300))
	for text, want := range map[string]string{
		"a\r\n\x1b[2J\xff北": "a  \uFFFD[2J\uFFFD北",
		string(long):        string(long[:256]) + "...",
	} {
		if got := Excerpt([]byte(text)); got != want {
			t.Errorf("Excerpt(%q) = %q, want %q", text, got, want)
		}
	}
}
