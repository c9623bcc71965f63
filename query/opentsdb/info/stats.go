package info

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A stat is one of the server's own figures, as a point that could be put.
type stat struct {
	Metric    string            `json:"metric"`
	Timestamp int64             `json:"timestamp"`
	Value     string            `json:"value"`
	Tags      map[string]string `json:"tags"`
}

// notInTags matches what OpenTSDB allows in no tag. A label's value may come
// from a client, and must not break a line.
var notInTags = regexp.MustCompile(`[^-_./0-9\pL]`)

// stats gives halite_AREA_NAME as tsd.AREA.NAME, and a histogram as its count and sum.
func (a *API) stats() []stat {
	families, _ := a.opts.Metrics.Gather() // on an error, still all that could be gathered
	host, _ := os.Hostname()
	stats, now := []stat{}, time.Now().Unix()
	for _, family := range families {
		name, ours := strings.CutPrefix(family.GetName(), "halite_")
		if !ours {
			continue
		}
		name = "tsd." + strings.Replace(name, "_", ".", 1)
		for _, metric := range family.GetMetric() {
			tags := map[string]string{"host": cmp.Or(host, "localhost")}
			for _, label := range metric.GetLabel() {
				tags[label.GetName()] = notInTags.ReplaceAllString(label.GetValue(), "_")
			}
			add := func(name string, value float64) {
				stats = append(stats, stat{name, now, strconv.FormatFloat(value, 'f', -1, 64), tags})
			}
			if h := metric.GetHistogram(); h != nil {
				add(name+"_count", float64(h.GetSampleCount()))
				add(name+"_sum", h.GetSampleSum())
			} else {
				add(name, cmp.Or(metric.GetCounter().GetValue(), metric.GetGauge().GetValue()))
			}
		}
	}
	return stats
}

// StatsLines is the reply to telnet's stats command.
func (a *API) StatsLines() (lines []string) {
	for _, s := range a.stats() {
		line := fmt.Appendf(nil, "%s %d %s", s.Metric, s.Timestamp, s.Value)
		for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
			line = fmt.Appendf(line, " %s=%s", key, s.Tags[key])
		}
		lines = append(lines, string(line))
	}
	return lines
}

type object = map[string]any

// runtimeStats gives those of a JVM's figures that Go's runtime has too, in
// bytes and milliseconds.
func (a *API) runtimeStats() object {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return object{
		"runtime": object{
			"vmName": "Go", "vmVersion": runtime.Version(),
			"startTime": a.started.UnixMilli(), "uptime": time.Since(a.started).Milliseconds(),
		},
		"memory": object{"heapMemoryUsage": object{
			"used": m.HeapAlloc, "committed": m.HeapSys - m.HeapReleased, "max": debug.SetMemoryLimit(-1), // -1 only reads
		}},
		"gc": object{"go": object{"collectionCount": m.NumGC, "collectionTime": time.Duration(m.PauseTotalNs).Milliseconds()}},
	}
}
