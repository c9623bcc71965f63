package executortest

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// MeasureCPU begins to count the CPU time of the whole process, and so of all the
// nodes in it. The function that it returns reports that for each iteration.
func MeasureCPU(b *testing.B) (report func()) {
	used := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	return func() { b.ReportMetric((used()-before).Seconds()*1000/float64(b.N), "cpu-ms/op") }
}
