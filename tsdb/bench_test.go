package tsdb

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// workload makes the labels of series number i, in a buffer that it reuses.
type workload func(i int) []Label

// scrapedSeries returns the label sets of real scrapes of one machine.
func scrapedSeries(t testing.TB) (sets [][]Label) {
	file, err := os.Open("../testdata/scrapes.jsonl.gz")
	check(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	check(t, err)
	for lines := json.NewDecoder(bufio.NewReader(unzipped)); lines.More(); {
		var line struct{ Metric map[string]string }
		check(t, lines.Decode(&line))
		sets = append(sets, labelsOf(labels.FromMap(line.Metric)))
	}
	return sets
}

// fleet repeats the real scrapes for machine after machine.
func fleet(t testing.TB) (series workload, perMachine int) {
	sets := scrapedSeries(t)
	var list []Label
	var instance []byte
	return func(i int) []Label {
		list = append(list[:0], sets[i%len(sets)]...)
		for j, l := range list {
			if string(l.Name) == "instance" {
				instance = append(append(strconv.AppendInt(append(instance[:0], 'm'), int64(i/len(sets)), 10), '.'), l.Value...)
				list[j].Value = instance
			}
		}
		return list
	}, len(sets)
}

// devops has ten gauges for each host, and ten tags.
func devops(i int) []Label {
	rng := rand.New(rand.NewPCG(uint64(i/10), 0))
	region := pick(rng, "us-east-1", "us-west-1", "us-west-2", "eu-west-1", "eu-central-1", "ap-southeast-1", "ap-southeast-2", "ap-northeast-1", "sa-east-1")
	gauges := [...]string{"user", "system", "idle", "nice", "iowait", "irq", "softirq", "steal", "guest", "guest_nice"}
	return labelsOf(named("cpu_usage_"+gauges[i%10], "hostname", fmt.Sprint("host_", i/10), "region", region,
		"datacenter", region+pick(rng, "a", "b", "c"), "rack", fmt.Sprint(rng.IntN(100)), "os", pick(rng, "Ubuntu16.10", "Ubuntu16.04LTS", "Ubuntu15.10"),
		"arch", pick(rng, "x64", "x86"), "team", pick(rng, "SF", "NYC", "LON", "CHI"), "service", fmt.Sprint(rng.IntN(20)),
		"service_version", fmt.Sprint(rng.IntN(2)), "service_environment", pick(rng, "production", "staging", "test")))
}

const requestSize = 2000

// sender writes a workload in requests, with its fingerprints worked out ahead.
type sender struct {
	*testDB
	series workload
	keys   []Fingerprint
	refs   []Ref
}

func newSender(t testing.TB, opts Options, series workload, count int) *sender {
	s := &sender{testDB: openTestDB(t, opts), series: series}
	for i := range count {
		s.keys = append(s.keys, FingerprintOf(DoorRemoteWrite, strconv.AppendInt(nil, int64(i), 10)))
	}
	return s
}

// fill appends a sample to each of the series numbered from first to end.
func (s *sender) fill(a *Appender, first, end int, time int64) {
	s.refs = a.Lookup(s.refs[:0], s.keys[first:end])
	for i, ref := range s.refs {
		var err error
		if ref == NoRef {
			ref, err = a.Resolve(s.keys[first+i], s.series(first+i))
		}
		if err != nil || a.Append(ref, time, column.FloatNumber(1)) != nil {
			s.t.Fatalf("series %d was refused: %v", first+i, err)
		}
	}
}

func (s *sender) scrape(first, end int, time int64) {
	for ; first < end; first += requestSize {
		a := s.Appender()
		s.fill(a, first, min(end, first+requestSize), time)
		check(s.t, a.Commit(s.t.Context()))
		a.Close()
	}
}

func (s *sender) scrapeAll(time int64) { s.scrape(0, len(s.keys), time) }

// indexBytes returns the size on disk of all but the samples.
func (db *testDB) indexBytes() (size int64) {
	check(db.t, db.store.Compact(db.t.Context()))
	for _, region := range db.store.Regions() {
		if region.Table != TableName {
			size += region.Bytes
		}
	}
	return size
}

func reportPer(b *testing.B, unit string, perOp int) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*perOp), "ns/"+unit)
}

func BenchmarkFingerprint(b *testing.B) {
	for _, size := range []int{60, 150, 250, 400} {
		b.Run(fmt.Sprint(size, " bytes"), func(b *testing.B) {
			raw := make([]byte, size)
			for b.Loop() {
				FingerprintOf(DoorRemoteWrite, raw)
			}
		})
	}
}

func BenchmarkKnownSeries(b *testing.B) {
	series, _ := fleet(b)
	for _, count := range []int{10_000, 1_000_000} {
		s := newSender(b, Options{}, series, count)
		now := int64(midnight)
		s.scrapeAll(now)
		b.Run(fmt.Sprint(count, "/append"), func(b *testing.B) {
			for b.Loop() {
				for first := 0; first < count; first += requestSize {
					a := s.Appender()
					s.fill(a, first, first+requestSize, now)
					a.Close()
				}
			}
			reportPer(b, "sample", count)
		})
		for name, step := range map[string]int64{"commit": 1, "commit on a new day": day} {
			b.Run(fmt.Sprint(count, "/", name), func(b *testing.B) {
				for b.Loop() {
					now += step
					s.scrapeAll(now - 10_000*day)
				}
				reportPer(b, "sample", count)
			})
		}
	}
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkNewSeries(b *testing.B) {
	series, _ := fleet(b)
	for _, count := range []int{1_000_000, 2_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s := newSender(b, Options{}, series, count)
				b.StartTimer()
				s.scrapeAll(midnight)
				b.StopTimer()
				b.ReportMetric(float64(s.indexBytes())/float64(count), "disk-B/series")
				s.close()
				s.keys = nil
				used := heapBytes()
				s.active, s.known, s.index = nil, nil, nil
				b.ReportMetric((used-heapBytes())/float64(count), "heap-B/series")
				b.StartTimer()
			}
			reportPer(b, "series", count)
		})
	}
}

func BenchmarkSeriesAfterRestart(b *testing.B) {
	series, _ := fleet(b)
	s := newSender(b, Options{}, series, 1_200_000)
	s.scrapeAll(midnight)
	for b.Loop() {
		b.StopTimer()
		s.reopen()
		b.StartTimer()
		s.scrapeAll(midnight)
	}
	reportPer(b, "series", len(s.keys))
}

func benchmarkQueries(b *testing.B, db *testDB, span column.Span, label string, selectors ...string) {
	for _, selector := range selectors {
		matchers := matchersOf(b, selector)
		run := func(name string, query func() (int, error)) {
			b.Run(name+"/"+selector, func(b *testing.B) {
				found, err := query()
				for b.ReportAllocs(); b.Loop() && err == nil; {
					_, err = query()
				}
				check(b, err)
				b.ReportMetric(float64(found), "found")
			})
		}
		run("series", func() (int, error) {
			series, err := db.Select(b.Context(), span, matchers...)
			return len(series), err
		})
		run("values", func() (int, error) {
			values, err := db.LabelValues(b.Context(), span, label, matchers...)
			return len(values), err
		})
		run("names", func() (int, error) {
			names, err := db.LabelNames(b.Context(), span, matchers...)
			return len(names), err
		})
	}
}

func BenchmarkQueryDevops(b *testing.B) {
	s := newSender(b, Options{}, devops, 10_000)
	for now := int64(midnight); now < midnight+12*hour; now += hour {
		s.scrapeAll(now)
	}
	benchmarkQueries(b, s.testDB, column.Span{From: midnight + 3*hour, To: midnight + 4*hour}, "hostname",
		`cpu_usage_user{hostname="host_7"}`, `{__name__=~"cpu_.*",hostname=~"host_7|host_8"}`, `cpu_usage_user`, `{__name__=~"cpu_.*"}`)
}

func BenchmarkQueryFleet(b *testing.B) {
	series, perMachine := fleet(b)
	s := newSender(b, Options{}, series, 400*perMachine)
	s.scrapeAll(midnight)
	s.scrape(perMachine, len(s.keys), midnight+3*hour)
	s.indexBytes()
	span := column.Span{From: midnight + 3*hour, To: midnight + 4*hour}
	benchmarkQueries(b, s.testDB, span, "instance",
		`node_load1{instance="m7.node.example.net:9100"}`, `node_cpu_seconds_total{mode!="idle",instance!~"m1.*"}`,
		`{instance=~"m.*7\\.etcd.*",le="+Inf"}`, `{job="node"}`, `{__name__!=""}`)
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			s.reopen()
			b.StartTimer()
			s.selectSeries(span, `node_load1{instance="m7.node.example.net:9100"}`)
		}
	})
}

// BenchmarkQueryAfterChurn asks about the present, in which a few series are left
// of each of many past generations.
func BenchmarkQueryAfterChurn(b *testing.B) {
	const generations, size, survivors = 40, 50_000, 50
	series, _ := fleet(b)
	s := newSender(b, Options{}, series, generations*size)
	for g := range generations {
		s.scrape(g*size, (g+1)*size, midnight+int64(g)*day)
	}
	now := int64(midnight + generations*day)
	for g := range generations {
		s.scrape(g*size, g*size+survivors, now)
	}
	benchmarkQueries(b, s.testDB, instant(now), "instance", `{job="etcd",instance=~"m.*7.*"}`, "")
}

// BenchmarkIndexOnDisk reports the size of the index and the UIDs.
func BenchmarkIndexOnDisk(b *testing.B) {
	scraped, perMachine := fleet(b)
	run := func(name string, series workload, count int, duration int64) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := newSender(b, Options{}, series, count)
				for now := int64(midnight); now < midnight+duration; now += 2 * hour {
					s.scrapeAll(now)
				}
				b.ReportMetric(float64(s.indexBytes()), "bytes")
			}
		})
	}
	run("real scrapes", scraped, perMachine, 2*hour)
	run("devops", devops, 10_000, 12*hour)
	run("devops for 90 days", devops, 10_000, 90*day)
}
