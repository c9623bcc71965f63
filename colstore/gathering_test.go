package colstore

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestWritersWhoAreExpectedShareOnePut(t *testing.T) {
	c, a, _ := newPair(t)
	putAll := func(rows ...string) (puts int64) {
		a.logMu.Lock()
		a.shared.gathering.until = time.Now().Add(time.Hour)
		a.logMu.Unlock()
		before := a.counters.logSyncs.Load()
		var writers errgroup.Group
		for _, row := range rows {
			writers.Go(func() error { return a.put(row, "1") })
		}
		c.must(writers.Wait())
		return a.counters.logSyncs.Load() - before
	}
	putAll("a")
	putAll("a") // a lone writer does not wait out the hour

	a.logMu.Lock()
	a.expectWriters(3, 0)
	a.logMu.Unlock()
	for range 2 {
		if puts := putAll("a", "b", "c"); puts != 1 {
			t.Fatalf("three writers took %d puts", puts)
		}
	}
}
