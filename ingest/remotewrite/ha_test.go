package remotewrite

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/ingest/internal/ingesttest"
	"github.com/halitedb/halite/tsdb"
)

// A pair is a fixture with HA on, and a clock. Its times are seconds since 1970.
type pair struct {
	fixture
	clock *atomic.Int64
}

func startPair(t *testing.T, v *version) pair {
	return pair{fixture{Backend: ingesttest.New(t), t: t, version: v}, new(atomic.Int64)}.restartedAt(0)
}

// restartedAt returns the server that follows a power cut.
func (p pair) restartedAt(seconds int64) pair {
	p.clock.Store(seconds)
	p.fixture = serve(p.t, p.version, p.AfterCrash(), Options{ReplicaLabel: "replica", Now: func() time.Time { return time.Unix(p.clock.Load(), 0) }})
	return p
}

func (p pair) at(seconds int64) pair {
	p.clock.Store(seconds)
	return p
}

// scrapes returns a replica's view of a counter that rises by one a second.
func scrapes(cluster, replica string, seconds ...int64) (entry prompb.TimeSeries) {
	entry.Labels = pairs("__name__", "m", "cluster", cluster, "replica", replica)
	for _, s := range seconds {
		entry.Samples = append(entry.Samples, prompb.Sample{Timestamp: 1000 * s, Value: float64(s)})
	}
	return entry
}

func scraped(cluster string, seconds ...int64) (samples []string) {
	for _, s := range seconds {
		samples = append(samples, fmt.Sprintf("m{cluster=%q} @%d %d.0", cluster, 1000*s, s))
	}
	return samples
}

func TestOnlyTheElectedReplicaIsStored(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		p := startPair(t, v)
		for s := int64(0); s <= 60; s += 20 {
			p.at(s).send(204, scrapes("c", "a", s))
			standby := scrapes("c", "b", s+19)
			standby.Exemplars, standby.Histograms = []prompb.Exemplar{{Timestamp: 1}}, []prompb.Histogram{prompb.FromIntHistogram(1, custom)}
			p.expectWritten(p.at(s+19).send(202, standby), 1, 1, 1)
		}
		p.Expect(scraped("c", 0, 20, 40, 60)...)
		require.EqualValues(t, 1, p.DB.Stats().ActiveSeries, "a standby takes no memory for its series")
	})
}

func TestEachSeriesOfAMixedRequestIsJudged(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		p := startPair(t, v)
		for range 2 {
			p.expectWritten(p.send(204,
				scrapes("c", "a", 1), scrapes("d", "b", 2), scrapes("c", "b", 3), scrapes("d", "a", 4), scrapes("c", "a", 5),
				one(6, 1, "__name__", "m", "replica", "b"), one(7, 1, "__name__", "m", "cluster", "c", "replica", ""),
				one(8, 1, "replica", "b", "cluster", "d", "__name__", "m"),
			), 8, 0, 0)
		}
		p.send(400, one(9, 1, "__name__", "m", "cluster", "c", "replica", "a", "replica", "b"))
		p.send(400, scrapes(strings.Repeat("c", 2000), "a", 9))
		p.Expect(append(scraped("c", 1, 5), scraped("d", 2)[0], `m{replica="b"} @6 1.0`, `m{cluster="c"} @7 1.0`, `m{cluster="d"} @8 1.0`)...)
	})
}

func TestFailoverToAReplicaThatLags(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		p := startPair(t, v)
		p.at(100).send(204, scrapes("c", "a", 80, 90, 100), histogramFrom("a", 100))

		// Stored, the first two would take the counter backwards.
		behind := scrapes("c", "b", 91, 100, 111)
		behind.Samples[0].Value, behind.Samples[1].Value = 89, 98
		p.at(129).send(202, behind)
		p.expectWritten(p.at(130).send(204, behind), 3, 0, 0)
		p.send(202, histogramFrom("b", 99))
		p.send(204, histogramFrom("b", 121))

		p.at(131).send(202, scrapes("c", "a", 110, 120, 130))
		p.at(160).send(204, scrapes("c", "a", 110, 120, 160))
		p.Expect(append(scraped("c", 80, 90, 100, 111, 120, 160),
			ingesttest.Histogram(labels.FromStrings("__name__", "h", "cluster", "c"), 100_000, tsdb.Histogram{Int: custom}),
			ingesttest.Histogram(labels.FromStrings("__name__", "h", "cluster", "c"), 121_000, tsdb.Histogram{Int: custom}))...)
	})
}

func TestNewLeaderExtendsSeriesThatTrail(t *testing.T) {
	of := func(metric, replica string, seconds ...int64) prompb.TimeSeries {
		entry := scrapes("c", replica, seconds...)
		entry.Labels[0].Value = metric
		return entry
	}
	exemplar := of("new", "b")
	exemplar.Exemplars = []prompb.Exemplar{{Timestamp: 5000}}
	inBothVersions(t, func(t *testing.T, v *version) {
		for _, restart := range []bool{false, true} { // after which only the index knows the series
			p := startPair(t, v)
			wider := one(90_000, 1, "__name__", "new", "cluster", "c", "replica", "a", "x", "y")
			p.at(100).send(204, of("m", "a", 100), of("slow", "a", 40), wider)
			if restart {
				p = p.restartedAt(100)
			}
			p.at(200).send(204, of("new", "b", 10), of("new", "b", 20), of("slow", "b", 60, 39, 40, 50), of("m", "b", 99))
			p.send(202, of("new", "b", 15, 20), of("slow", "b", 55))
			p.Expect(scraped("c", 100)[0], `new{cluster="c", x="y"} @90000 1.0`,
				`new{cluster="c"} @10000 10.0`, `new{cluster="c"} @20000 20.0`,
				`slow{cluster="c"} @40000 40.0`, `slow{cluster="c"} @50000 50.0`, `slow{cluster="c"} @60000 60.0`)
			p.send(204, exemplar) // it follows its sample
			p.send(202, exemplar)
		}
	})
}

func histogramFrom(replica string, seconds int64) prompb.TimeSeries {
	return prompb.TimeSeries{
		Labels: pairs("__name__", "h", "cluster", "c", "replica", replica), Histograms: []prompb.Histogram{prompb.FromIntHistogram(1000*seconds, custom)},
	}
}

func TestLeaderThatIsCatchingUpKeepsItsPlace(t *testing.T) {
	p := startPair(t, version1)
	p.at(100).send(204, scrapes("c", "a", 100))
	p.at(130).send(202, scrapes("c", "b", 10))
	p.at(150).send(202, scrapes("c", "b", 50))
	p.at(170).send(202, scrapes("c", "a", 170))
}

func TestLeaderWhoseDataIsAllRefusedIsReplaced(t *testing.T) {
	p := startPair(t, version1)
	p.at(10).send(204, scrapes("c", "a", 10))
	p.at(39).send(400, scrapes("c", "a", time.Now().UnixMilli()))
	p.at(40).send(204, scrapes("c", "b", 40))
}

func TestStrayTimestampDoesNotShutOutTheNextLeader(t *testing.T) {
	p := startPair(t, version1)
	p.at(10).send(204, scrapes("c", "a", 10, 86400))
	p.at(71).send(204, scrapes("c", "b", 71))
	p.Expect(scraped("c", 10, 71, 86400)...)
}

func TestRestartKeepsTheLeaderAndItsBacklog(t *testing.T) {
	p := startPair(t, version2)
	p.at(10).send(204, scrapes("c", "a", 10))
	p.at(100).send(204, scrapes("c", "b", 100))

	p = p.restartedAt(1000)
	require.NotEmpty(t, p.send(503, scrapes("c", "a", 105)).Header.Get("Retry-After"))
	p.send(503, scrapes("c", "a", 105), scrapes("c", "b", 110)) // as through a proxy
	p.send(204, scrapes("c", "a", 105), scrapes("c", "b", 9, 50, 110))
	p.send(202, scrapes("c", "a", 115))
	p.Expect(scraped("c", 10, 50, 100, 110)...)
}

func TestStandbyFillsTheGapOfALeaderThatDiedDuringAnOutage(t *testing.T) {
	p := startPair(t, version1)
	for _, s := range []int64{97, 100} {
		p.at(s).send(204, scrapes("c", "a", s))
	}
	p = p.restartedAt(1000)
	backlog := scrapes("c", "b", 99, 109, 500, 999)
	p.at(1029).send(503, backlog)
	p.at(1030).send(204, backlog)
	p.Expect(scraped("c", 97, 100, 109, 500, 999)...)
}

func TestElectionThatCannotBeRecordedStoresNothing(t *testing.T) {
	p := startPair(t, version1)
	p.send(204, scrapes("c", "a", 0))
	p.OnSync(func() error { return errors.New("disk on fire") })
	require.Contains(t, p.at(30).send(503, scrapes("c", "b", 30)).Body, "record the HA election")
	p.Expect(scraped("c", 0)...)
}
