//go:build unix

package tsdb

import (
	"fmt"
	"syscall"
	"testing"
)

// BenchmarkForward reports the CPU time of the whole process, and so of all nodes, from
// Lookup until the samples are in files. Every node takes requests for every series.
func BenchmarkForward(b *testing.B) {
	cpuNanos := func() int64 {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	series, _ := fleet(b)
	for _, nodes := range []int{1, 3} {
		for _, count := range []int{10_000, 300_000} {
			b.Run(fmt.Sprintf("nodes=%d/series=%d", nodes, count), func(b *testing.B) {
				s := newSender(b, Options{}, series, count)
				dbs := []*testDB{s.testDB}
				if nodes > 1 {
					c := openTestCluster(b, nodes, Options{})
					dbs = []*testDB{c.db(0), c.db(1), c.db(2)}
				}
				now := int64(midnight)
				scrape := func() {
					now += 1000
					s.testDB = dbs[now/1000%int64(nodes)]
					s.scrapeAll(now)
				}
				before := cpuNanos()
				scrape()
				created := cpuNanos() - before
				scrape()
				scrape()
				before = cpuNanos()
				for b.Loop() {
					scrape()
				}
				for _, db := range dbs {
					check(b, db.store.Flush(b.Context()))
				}
				b.ReportMetric(float64(cpuNanos()-before)/float64(b.N*count), "cpu-ns/sample")
				b.ReportMetric(float64(created)/float64(count), "cpu-ns/new-series")
			})
		}
	}
}
