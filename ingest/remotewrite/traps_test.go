package remotewrite

// These are the mistakes that other receivers have made. The one about HA
// failover is in ha_test.go.

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/retention"
)

func TestWrongSchemaIsNeverASilentSuccess(t *testing.T) {
	f := start(t, version1)
	f.post(compress(encode(version2, up)), 415, "v3", "Content-Type", protobufType+";proto=io.prometheus.write.v3.Request")
	f.post(compress(encode(version2, up)), 400, "looks like remote write 2.0")
	f.version = version2
	f.expectWritten(f.post(compress(encode(version1, up)), 400, "looks like remote write 1.0"), 0, 0, 0)
	f.Expect()
}

func TestExemplarsAreStoredAndCounted(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f, beside := start(t, v), up
		beside.Exemplars = []prompb.Exemplar{{Labels: pairs("trace", "a", "span", "b", "empty", ""), Value: 0.5, Timestamp: now}}
		alone := prompb.TimeSeries{Labels: pairs("__name__", "m"), Exemplars: []prompb.Exemplar{{Value: 2, Timestamp: 1}}}
		for range 2 {
			f.expectWritten(f.send(204, alone, beside), 1, 0, 2)
			f.AfterCrash().Expect(upSample, `up{} @1717200000000 # {span="b", trace="a"} 0.5`, "m{} @1 # {} 2")
		}
	})
}

func TestReferencesPastTheSymbols(t *testing.T) {
	for name, bad := range map[string]writev2.TimeSeries{
		"label name":     {LabelsRefs: []uint32{1, 2, 3, 2}, Samples: []writev2.Sample{{}}},
		"label value":    {LabelsRefs: []uint32{1, math.MaxUint32}, Samples: []writev2.Sample{{}}},
		"odd count":      {LabelsRefs: []uint32{1, 2, 2}, Samples: []writev2.Sample{{}}},
		"help":           {LabelsRefs: []uint32{1, 2}, Samples: []writev2.Sample{{}}, Metadata: writev2.Metadata{HelpRef: 3}},
		"unit, no data":  {LabelsRefs: []uint32{1, 2}, Metadata: writev2.Metadata{UnitRef: 3}},
		"exemplar label": {LabelsRefs: []uint32{1, 2}, Exemplars: []writev2.Exemplar{{LabelsRefs: []uint32{2, 3}}}},
		"exemplar odd":   {LabelsRefs: []uint32{1, 2}, Exemplars: []writev2.Exemplar{{LabelsRefs: []uint32{2}}}},
	} {
		t.Run(name, func(t *testing.T) {
			f, request := start(t, version2), toV2(up)
			request.Timeseries = append(request.Timeseries, bad)
			for range 2 { // and when the series is known
				f.expectWritten(f.post(compress(marshal(request)), 400, "1 refused (bad_symbol_reference)"), 1, 0, 0)
			}
			f.Expect(upSample)
		})
	}
}

func TestRequestsWithoutSamples(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f, bare := start(t, v), prompb.TimeSeries{Labels: up.Labels}
		f.post(nil, 204, "")
		f.expectWritten(f.send(204), 0, 0, 0)
		f.send(204, bare)
		message := marshal(&prompb.WriteRequest{Metadata: []prompb.MetricMetadata{{MetricFamilyName: "up", Help: "Up."}}})
		if request := toV2(bare); v == version2 {
			describe(request, 0, 0, "Up.", "")
			message = marshal(request)
		}
		f.post(compress(message), 204, "")
		f.Expect()
		f.ExpectMetadata(tsdb.Metadata{Metric: "up", Type: "unknown", Help: "Up."})
		require.Empty(t, f.Refusals.Recent(), "nothing is logged")
	})
}

func TestBrokenMessageLeavesNothingBehind(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := start(t, v)
		message := encode(v, slices.Repeat([]prompb.TimeSeries{one(now, 1, "__name__", "m", "a", "b")}, 3*probeSize+5)...)
		brokenEntry := field(seriesField(v), field(2, []byte{1<<3 | 1, 0}))
		for _, broken := range [][]byte{message[:len(message)-3], append(message, brokenEntry...)} {
			f.expectWritten(f.post(compress(broken), 400, "not a valid "+v.message), 0, 0, 0)
			f.expectWritten(f.send(204, up), 1, 0, 0)
			f.Expect(upSample)
		}
	})
}

func TestLabelOrderDoesNotMatter(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := start(t, v)
		f.send(204, one(1, 1, "b", "2", "a", "1", "__name__", "m"))
		f.send(204, one(1, 2, "__name__", "m", "a", "1", "b", "2"))
		f.Expect(`m{a="1", b="2"} @1 2.0`)
	})
}

func TestRepeatedLabelCostsOnlyItsSeries(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := start(t, v)
		require.Contains(t, f.send(400, one(now, 1, "__name__", "m", "job", "a", "job", "b"), up).Body, `duplicate label "job"`)
		f.Expect(upSample)
	})
}

// keepingADay serves a database whose clock stands at now.
func keepingADay(t *testing.T, v *version) fixture {
	return serve(t, v, ingesttest.NewWith(t, tsdb.Options{
		Now: func() time.Time { return time.UnixMilli(now) }, Retention: retention.Change{Default: retention.Period(24 * time.Hour)},
	}), Options{})
}

const day = 24 * 3600 * 1000

func TestSampleTooOldToKeep(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := keepingADay(t, v)
		for range 2 { // and when the series is known
			answer := f.send(400, one(now-day-1000, 1, "__name__", "up"), up, histograms("up", prompb.FromIntHistogram(now-2*day, custom)))
			require.Contains(t, answer.Body, "stored 1, refused 2")
			f.expectWritten(answer, 1, 0, 0)
			f.Expect(upSample)
		}
	})
}

func TestBacklogIsAccepted(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f, want := keepingADay(t, v), []string{upSample}
		f.send(204, up)
		for at := int64(now - 600_000); at < now; at += 60_000 {
			f.send(204, one(at, 1, "__name__", "up"))
			want = append(want, fmt.Sprintf("up{} @%d 1.0", at))
		}
		f.Expect(want...)
	})
}

func TestFarFutureMovesNothing(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := keepingADay(t, v)
		f.send(204, one(now-day+1000, 1, "__name__", "old"))
		require.Contains(t, f.send(400, one(now+365*day, 1, "__name__", "up")).Body, "too_far_ahead")
		f.send(204, up)
		f.Expect(upSample, "old{} @1717113601000 1.0")
	})
}

func TestLastWriteWinsWithinARequestToo(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := start(t, v)
		f.expectWritten(f.send(204, one(1, 5, "__name__", "m"), one(1, 3, "__name__", "m")), 2, 0, 0)
		f.send(204, one(2, 5, "__name__", "m"))
		f.send(204, one(2, 3, "__name__", "m"))
		f.send(204, one(3, 5, "__name__", "m"), one(3, 3, "empty", "", "__name__", "m"), one(3, 4, "__name__", "m"))
		for range 2 {
			f.Expect("m{} @1 3.0", "m{} @2 3.0", "m{} @3 4.0")
			require.NoError(t, f.Store.Compact(t.Context()))
		}
	})
}

func TestFailingStorageOutranksBadData(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := start(t, v)
		f.send(204, up)
		f.OnSync(func() error { return errors.New("disk on fire") })
		for range 2 {
			got := f.post(compress(encode(v, up, one(now, 1))), 503, "disk on fire")
			require.NotEmpty(t, got.Header.Get("Retry-After"))
			f.expectWritten(got, 0, 0, 0)
		}
	})
}

func TestEitherCodecUnderEitherName(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		for _, body := range [][]byte{compress(encode(v, up)), zstd.EncodeTo(nil, encode(v, up))} {
			for _, encoding := range []string{"snappy", "zstd"} {
				f := start(t, v)
				f.post(body, 204, "", "Content-Encoding", encoding)
				f.Expect(upSample)
			}
		}
	})
}

func TestValuesAreKeptExactly(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f, entry := start(t, v), prompb.TimeSeries{Labels: pairs("__name__", "m")}
		for i, v := range []float64{1.5, 2.33, math.Inf(1), 2.964393875e-314, 0, math.Float64frombits(0x7ff8000000000123)} {
			entry.Samples = append(entry.Samples, prompb.Sample{Timestamp: now + int64(i), Value: v})
		}
		f.send(204, entry)
		for range 2 {
			f.AfterCrash().Expect("m{} @1717200000000 1.5", "m{} @1717200000001 2.33", "m{} @1717200000002 +Inf",
				"m{} @1717200000003 2.964393875e-314", "m{} @1717200000004 0.0", "m{} @1717200000005 NaN(0x7ff8000000000123)")
			require.NoError(t, f.Store.Compact(t.Context()))
		}
	})
}

func TestStaleMarkerAsTheFirstSample(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := start(t, v)
		f.expectWritten(f.send(204, one(1, stale, "__name__", "m")), 1, 0, 0)
		f.AfterCrash().Expect("m{} @1 " + staleText)
	})
}

func TestStaleMarkerYieldsToARealValue(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := start(t, v)
		f.send(204, one(1, stale, "__name__", "m"), one(1, 1, "__name__", "m"), one(1, stale, "__name__", "m"), one(2, 2, "__name__", "m"))
		require.NoError(t, f.Store.Flush(t.Context()))
		f.send(204, one(2, stale, "__name__", "m"))
		f.Expect("m{} @1 1.0", "m{} @2 2.0")
	})
}

func TestSeriesFirstSeenJustBeforeMidnight(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		const midnight = now
		f := start(t, v)
		found := func(from, to int64) int {
			series, err := f.DB.Select(t.Context(), column.Span{From: from, To: to}, labels.MustNewMatcher(labels.MatchEqual, "job", "a"))
			require.NoError(t, err)
			return len(series)
		}
		f.send(204, one(midnight-1000, 1, "__name__", "m", "job", "a"))
		require.Equal(t, 1, found(midnight-day, midnight-1))
		f.send(204, one(midnight+9000, 1, "__name__", "m", "job", "a"))
		require.Equal(t, 1, found(midnight, midnight+day))
	})
}
