// Package memory decides how much memory the server takes, and sets the Go
// runtime to match.
package memory

import (
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// defaultPercent leaves the rest to the page cache, which holds store files.
const defaultPercent = 60

// Default returns the server's share of the machine's memory or, if that is
// lower, of its cgroup's limit.
func Default() (int64, error) {
	total, err := memlimit.FromSystem()
	if limit, cgroupErr := memlimit.FromCgroup(); cgroupErr == nil && (err != nil || limit < total) {
		total, err = limit, nil
	}
	if err != nil {
		return 0, errors.New("cannot tell how much memory this machine has; set --memory")
	}
	return int64(total / 100 * defaultPercent), nil
}

// Govern makes limit the process's soft memory limit, and from now on paces the
// garbage collector to keep the heap close to what is live. GOMEMLIMIT and GOGC
// in the environment each override their half of this.
func Govern(limit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

// Live returns the bytes of the heap that the last collection found in use.
func Live() int64 { return int64(measure("/gc/heap/live:bytes")) }

func measure(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// pace sets GOGC for the heap as the last collection left it, and again after
// each later one.
func pace(current int) {
	percent := gcPercent(uint64(Live()), measure("/gc/scan/heap:bytes"))
	if percent != current {
		debug.SetGCPercent(percent) // stops the world
	}
	runtime.AddCleanup(new(*byte), pace, percent) // garbage at once; the pointer keeps it out of a shared tiny block
}

const (
	minGarbage = 32 << 20 // between collections, so that a small heap is not collected constantly
	minHeap    = 4 << 20  // the runtime's own floor, which it also scales by GOGC
)

// gcPercent says how much garbage may gather, as a percentage of the live heap.
// A collection costs what it must scan, and most of a large heap is arenas with
// no pointers. So garbage may equal the scanned part, which costs the CPU that
// Go's default would on that part alone, without doubling the arenas.
func gcPercent(live, scanned uint64) int {
	live = max(live, minHeap)
	garbage := max(minGarbage, min(scanned, live), live/10)
	return int(garbage * 100 / live)
}
