package tsdb

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore/column"
)

// The disk fills at each step of a commit that makes series, and is then freed.
func TestAFullDiskPassesAndLosesNothing(t *testing.T) {
	for room := range int64(8) {
		t.Run(fmt.Sprint("room=", room), func(t *testing.T) {
			t.Parallel()
			db := openTestDB(t, Options{SaltBuckets: 2, pageSeries: 4})
			scrape := func(round int) (points []point) {
				for i := range 10 * (round + 1) {
					points = append(points, at(named(fmt.Sprint("m", i/7), "i", fmt.Sprint(i)), midnight+int64(round)*day, float64(i)))
				}
				return points
			}
			held := func() (samples int) {
				for _, series := range db.read(column.AllTime(), "") {
					samples += len(series)
				}
				return samples
			}
			db.write(scrape(0)...)
			var left atomic.Int64
			left.Store(room)
			db.storage.SetFault(func(op, _ string) error {
				if (op == "write" || op == "sync") && left.Add(-1) < 0 {
					return syscall.ENOSPC
				}
				return nil
			})
			round, want := 1, 10
			for ; db.tryWrite(scrape(round)...) == nil; round++ {
				want += len(scrape(round))
			}
			if got := held(); got != want {
				t.Fatalf("%d samples are readable on the full disk, want %d", got, want)
			}
			db.storage.SetFault(nil)
			for deadline := time.Now().Add(time.Minute); db.store.Err() != nil && time.Now().Before(deadline); {
				time.Sleep(10 * time.Millisecond)
			}
			db.write(scrape(round)...)
			want += len(scrape(round))
			before, crashed := held(), db.storage.Crash(rand.New(rand.NewPCG(uint64(room), 0)))
			db.close()
			if db.open(crashed); before != want || held() != want {
				t.Errorf("%d samples, and %d after a crash; want %d", before, held(), want)
			}
		})
	}
}
