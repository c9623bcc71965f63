package trackfile

import (
	"math/rand/v2"
	"testing"

	"github.com/halitedb/halite/colstore/column"
)

func forWorkloads(b *testing.B, run func(b *testing.B, tracks []track)) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) { run(b, inOrder(w.tracks(b))) })
	}
}

// inOrder lays tracks out in memory one after the other. A store hands over runs
// that it has just gathered, so cache misses on them are no part of the cost.
func inOrder(tracks []track) []track {
	var keys []byte
	times, values := new(column.Run).Extend(countSamples(tracks))
	for i := range tracks {
		keys = append(keys, tracks[i].key...)
	}
	for i := range tracks {
		tr := &tracks[i]
		n := copy(times, tr.run.Times)
		copy(values, tr.run.Values)
		tr.key, tr.run.Times, tr.run.Values = keys[:len(tr.key)], times[:n], values[:n]
		keys, times, values = keys[len(tr.key):], times[n:], values[n:]
	}
	return tracks
}

func reportTime(b *testing.B, tracks []track) {
	perFile := float64(b.Elapsed().Nanoseconds()) / float64(b.N)
	b.ReportMetric(perFile/float64(countSamples(tracks)), "ns/sample")
	b.ReportMetric(perFile/float64(len(tracks)), "ns/track")
}

func BenchmarkWrite(b *testing.B) {
	forWorkloads(b, func(b *testing.B, tracks []track) {
		size := float64(len(encode(b, tracks)))
		for b.Loop() {
			encode(b, tracks)
		}
		reportTime(b, tracks)
		b.ReportMetric(size/float64(countSamples(tracks)), "B/sample")
		b.ReportMetric(size/float64(len(tracks)), "B/track")
	})
}

func readTrack(b *testing.B, c *Cursor, key []byte, within column.Span, run *column.Run) {
	if run.Reset(); !c.Seek(key) || c.AppendRun(run, within) != nil {
		b.Fatalf("cannot read track %x", key)
	}
}

// BenchmarkReadAll seeks every track in key order, as a query over all series does.
func BenchmarkReadAll(b *testing.B) {
	forWorkloads(b, func(b *testing.B, tracks []track) {
		c := open(b, encode(b, tracks))
		var run column.Run
		for b.Loop() {
			for i := range tracks {
				readTrack(b, c, tracks[i].key, column.AllTime(), &run)
			}
		}
		reportTime(b, tracks)
	})
}

// BenchmarkReadOne reads a part of a random track with a fresh cursor.
func BenchmarkReadOne(b *testing.B) {
	day := walks(200, column.Float, regularTimes(startTime, 10_000, 8640))
	f := func(name string, tracks []track, length int64, cached bool) {
		b.Run(name, func(b *testing.B) {
			c, rng := open(b, encode(b, tracks)), rand.New(rand.NewPCG(1, 2))
			var run column.Run
			for b.Loop() {
				tr := &tracks[rng.IntN(len(tracks))]
				from := pick(rng, tr.run.Times...)
				c.Reset(c.reader, cached)
				readTrack(b, c, tr.key, column.Span{From: from, To: from + length - 1}, &run)
			}
		})
	}
	f("hour-of-day", day, hour, true)
	f("hour-of-day-uncached", day, hour, false)
	f("point-of-day", day, 1, true)
	f("hour-of-jittered-day", fleet(4, 8640, false), hour, true)
	short := fleet(100, 30, false)
	f("short", short, hour, true)
	f("short-uncached", short, hour, false)
}
