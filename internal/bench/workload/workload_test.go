package workload

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/require"
)

var testDay = time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC)

// small returns options for tiny workloads, with a capture of 20 series and 70 scrapes.
func small(t *testing.T, seed uint64) Options {
	var text bytes.Buffer
	for i := range 20 {
		var times []int64
		var values []string
		for n := range 70 {
			times, values = append(times, 1_900_000_000_000+int64(n)*10_000+int64(n%3)), append(values, fmt.Sprint(n*i))
		}
		require.NoError(t, json.NewEncoder(&text).Encode(map[string]any{
			"metric":     map[string]string{"__name__": fmt.Sprint("m", i), "instance": "a:9100"},
			"timestamps": times, "values": values,
		}))
	}
	path := filepath.Join(t.TempDir(), "capture.jsonl")
	require.NoError(t, os.WriteFile(path, text.Bytes(), 0o600))
	return Options{Seed: seed, Scale: 0.001, Day: testDay, Capture: path}
}

func mustNew(t *testing.T, name string, o Options) Workload {
	w, err := New(name, o)
	require.NoError(t, err)
	return w
}

type point struct {
	labels labels.Labels
	t      int64
	v      float64
}

// decode reads a body with code that shares nothing with the encoders.
func decode(t *testing.T, p Protocol, body []byte) (points []point) {
	switch p {
	case RemoteWrite:
		raw, err := snappy.Decode(nil, body)
		require.NoError(t, err)
		var request prompb.WriteRequest
		require.NoError(t, request.Unmarshal(raw))
		again, err := request.Marshal()
		require.NoError(t, err)
		require.True(t, bytes.Equal(raw, again), "Prometheus would have sent other bytes")
		var b labels.ScratchBuilder
		for _, entry := range request.Timeseries {
			points = append(points, point{entry.ToLabels(&b, nil), entry.Samples[0].Timestamp, entry.Samples[0].Value})
		}
	case Put:
		var puts []struct {
			Metric    string
			Timestamp int64
			Value     float64
			Tags      map[string]string
		}
		require.NoError(t, json.Unmarshal(body, &puts))
		for _, put := range puts {
			put.Tags["__name__"] = put.Metric
			points = append(points, point{labels.FromMap(put.Tags), put.Timestamp * 1000, put.Value})
		}
	case Telnet:
		for line := range strings.Lines(string(body)) {
			words := strings.Fields(strings.ReplaceAll(line, "=", " "))
			require.Equal(t, "put", words[0])
			seconds, err := strconv.ParseInt(words[2], 10, 64)
			require.NoError(t, err)
			v, err := strconv.ParseFloat(words[3], 64)
			require.NoError(t, err)
			points = append(points, point{labels.FromStrings(append(words[4:], "__name__", words[1])...), seconds * 1000, v})
		}
	}
	return points
}

// received decodes a dataset by series. It checks the package's invariants and the tally on the way.
func received(t *testing.T, d Dataset, p Protocol) map[uint64][]point {
	all, shards := map[uint64][]point{}, map[uint64]int{}
	var tally Tally
	counted := map[string]*Total{}
	for number := range Shards {
		for batch := range d.Batches(number, p, &tally) {
			points := decode(t, p, batch.Body)
			require.Len(t, points, batch.Samples)
			require.LessOrEqual(t, batch.Samples, 2000)
			for _, pt := range points {
				key := pt.labels.Hash()
				if before := all[key]; before != nil && (shards[key] != number || pt.t <= before[len(before)-1].t) {
					t.Fatalf("%s at %d is out of order or in a second shard", pt.labels, pt.t)
				}
				if pt.t < tally.First || pt.t > tally.Last {
					t.Fatalf("time %d is outside the tally's range", pt.t)
				}
				all[key], shards[key] = append(all[key], pt), number
				name := pt.labels.Get("__name__")
				if counted[name] == nil {
					counted[name] = &Total{}
				}
				counted[name].add(Total{1, pt.v, pt.v})
			}
		}
	}
	require.Equal(t, counted, tally.Metrics)
	require.Len(t, all, tally.Series)
	require.Less(t, tally.Last, testDay.Add(day).UnixMilli())
	return all
}

func TestBytesDecodeToWhatWasTallied(t *testing.T) {
	sizes := map[string][2]int{ // series and samples
		"devops": {10, 43_200}, "fleet": {20, 600}, "real": {1, 70}, "telnet": {20, 7200}, "put": {10, 3600},
		"churn": {200 + 59*20, 12_000}, "import": {20, 7200}, "sparse": {10, 259_200}, "steady": {50, 18_000},
		"queries": {10 + 200 + 1000, 46_800 + 288_000 + 1000},
	}
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			w := mustNew(t, name, small(t, 1))
			all, samples := received(t, w.Data, w.Protocol), 0
			for _, points := range all {
				samples += len(points)
			}
			require.Equal(t, sizes[name], [2]int{len(all), samples})
		})
	}
}

func TestSeedDecidesTheBytes(t *testing.T) {
	digest := func(name string, seed uint64) []byte {
		w, hash := mustNew(t, name, small(t, seed)), sha256.New()
		for number := range Shards {
			for batch := range w.Data.Batches(number, w.Protocol, new(Tally)) {
				hash.Write(batch.Body)
			}
		}
		return hash.Sum(nil)
	}
	for _, name := range Names() {
		first := digest(name, 1)
		require.Equal(t, first, digest(name, 1), name)
		require.Equal(t, name == "real", bytes.Equal(first, digest(name, 2)), name)
	}
}

func TestDevopsWalksInWholeNumbers(t *testing.T) {
	var steps, squares float64
	for _, points := range received(t, mustNew(t, "devops", small(t, 1)).Data, RemoteWrite) {
		require.Equal(t, 11, points[0].labels.Len())
		for i, pt := range points[1:] {
			require.True(t, pt.v >= 0 && pt.v <= 100 && pt.v == float64(int(pt.v)) && pt.t-points[i].t == 10_000)
			steps, squares = steps+1, squares+(pt.v-points[i].v)*(pt.v-points[i].v)
		}
	}
	// Truncating adds a sixth to the steps' variance of 1, and clamping takes a little away.
	require.InDelta(t, 1.15, squares/steps, 0.05)
}

func TestLiveDataContinuesTheSeries(t *testing.T) {
	end := testDay.Add(time.Hour)
	first := services(1, 1, period{end, 10 * time.Minute})
	whole := received(t, Dataset{services(1, 1, period{end.Add(5 * time.Minute), 15 * time.Minute})}, RemoteWrite)
	before, after := received(t, Dataset{first}, RemoteWrite), received(t, Dataset{first.continued(5 * time.Minute)}, RemoteWrite)
	for key, points := range whole {
		require.Equal(t, points, append(before[key], after[key]...))
	}
}

func TestQueriesParseAndVary(t *testing.T) {
	promql := parser.NewParser(parser.Options{})
	for _, name := range []string{"queries", "sparse"} {
		names := map[string]bool{"": true}
		for _, q := range mustNew(t, name, small(t, 1)).Queries {
			require.False(t, names[q.Name], "%s occurs twice", q.Name)
			require.True(t, names[q.Twin], "%s has no twin", q.Name)
			names[q.Name] = true
			different := map[string]bool{}
			for n := range 20 {
				uri := q.URI(1, n)
				require.Equal(t, uri, q.URI(1, n))
				different[uri] = true
				u, err := url.Parse(uri)
				require.NoError(t, err)
				require.NotContains(t, fmt.Sprint(u.Query()), "$")
				for _, expr := range append(u.Query()["query"], u.Query()["match[]"]...) {
					_, err := promql.ParseExpr(expr)
					require.NoError(t, err, expr)
				}
			}
			require.Greater(t, len(different), 10, q.Name)
		}
	}
}
