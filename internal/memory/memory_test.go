package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func TestGCPercent(t *testing.T) {
	f := func(liveMiB, scannedMiB uint64, want int) {
		t.Helper()
		if got := gcPercent(liveMiB<<20, scannedMiB<<20); got != want {
			t.Errorf("%d MiB live, %d MiB scanned: got %d%%, want %d%%", liveMiB, scannedMiB, got, want)
		}
	}
	f(0, 0, 800)
	f(32, 2, 100)
	f(1000, 5, 10)
	f(1000, 500, 50)
	f(1000, 2000, 100)
}

func TestGovernFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	Govern(1 << 30)
	if got := debug.SetMemoryLimit(math.MaxInt64); got != 1<<30 {
		t.Errorf("memory limit is %d, want 1 GiB", got)
	}
	awaitGOGC := func(low, high uint64) {
		t.Helper()
		gogc := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 500 {
			runtime.GC()
			metrics.Read(gogc)
			if got := gogc[0].Value.Uint64(); low <= got && got <= high {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Fatalf("GOGC is %d, want %d to %d", gogc[0].Value.Uint64(), low, high)
	}
	arena := make([]byte, 400<<20)
	awaitGOGC(9, 10)
	runtime.KeepAlive(arena)
	awaitGOGC(400, 800)
}
