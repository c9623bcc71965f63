package ingesttest

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// A Reading is one sample of the benchmarks' load.
type Reading struct {
	Metric  string
	Tags    [][2]string // sorted
	Seconds int64
	Value   int
}

// Devops returns the readings of ten gauges on each of 200 hosts with ten tags,
// in the shape of the Time Series Benchmark Suite.
func Devops() (readings []Reading) {
	for host := range 200 {
		rng := rand.New(rand.NewPCG(uint64(host), 0))
		pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
		region := pick("us-east-1", "eu-central-1", "ap-southeast-2", "sa-east-1")
		tags := [][2]string{
			{"arch", pick("x64", "x86")},
			{"datacenter", region + pick("a", "b", "c")},
			{"hostname", fmt.Sprint("host_", host)},
			{"os", pick("Ubuntu16.10", "Ubuntu16.04LTS", "Ubuntu15.10")},
			{"rack", fmt.Sprint(rng.IntN(100))},
			{"region", region},
			{"service", fmt.Sprint(rng.IntN(20))},
			{"service_environment", pick("production", "staging", "test")},
			{"service_version", pick("0", "1")},
			{"team", pick("SF", "NYC", "LON", "CHI")},
		}
		for _, gauge := range []string{"user", "system", "idle", "nice", "iowait", "irq", "softirq", "steal", "guest", "guest_nice"} {
			readings = append(readings, Reading{"cpu_usage_" + gauge, tags, 1717200000, rng.IntN(101)})
		}
	}
	return readings
}

// ReportPerSample reports the time for a sample, given that each iteration
// took in all of Devops.
func ReportPerSample(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(Devops())), "ns/sample")
}
