package tsdb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/retention"
)

func TestEveryKindIsForwardedAndDeleted(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 2})
	c.arrange(1, 2)
	c.db(0).writeEveryKind(midnight, midnight+1, midnight+day)
	c.db(1).expectEveryKind(midnight, midnight+1, midnight+day)
	check(t, c.db(1).Delete(t.Context(), column.Span{From: midnight + 1, To: midnight + 1}))
	c.db(0).expectEveryKind(midnight, midnight+day)

	check(t, c.db(0).Delete(t.Context(), column.AllTime()))
	c.arrange(0, 0)
	c.db(0).expectNothingStored()
	c.db(0).writeEveryKind(midnight)
	metadata, err := c.db(2).Metadata(t.Context(), "")
	check(t, err)
	require.Len(t, metadata, 1, "no node still takes it for stored")
}

func TestDeleteWhereChoosesAmongTheSeriesOfAllNodes(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 3})
	c.db(0).write(manySeries("m", 100, midnight)...)
	check(t, c.db(1).DeleteWhere(t.Context(), column.AllTime(), func(s labels.Labels) bool { return len(s.Get("n")) == 2 }, matchersOf(t, `m{n!="42"}`)...))
	c.db(2).wantSeries(column.AllTime(), "", 11)
	c.db(2).wantSeries(column.AllTime(), `{n=~".|42"}`, 11)
}

func TestKnownSeriesTravelWithoutLabels(t *testing.T) {
	c := openTestCluster(t, 2, Options{SaltBuckets: 2})
	c.arrange(0, 1)
	entry, long := c.db(0), strings.Repeat("v", 200)
	sizes := make(chan int, 10)
	c.db(1).handle(parcelMethod, func(ctx context.Context, version uint64, request, reply []byte) ([]byte, error) {
		sizes <- len(request)
		return c.db(1).receive(ctx, version, request, reply)
	})
	// cost returns how many parcels a write of 500 series takes, and the size of the last.
	cost := func(first int, time int64) (calls, bytes int) {
		var points []point
		for i := range 500 {
			points = append(points, at(named("m", "n", fmt.Sprint(first+i, long)), time, 0.1))
		}
		entry.write(points...)
		for ; len(sizes) > 0; calls++ {
			bytes = <-sizes
		}
		return calls, bytes
	}
	cost(0, midnight)
	calls, bytes := cost(0, midnight+1)
	require.Equal(t, 1, calls)
	require.Less(t, bytes, 500*14)
	calls, _ = cost(500, midnight)
	require.Equal(t, 1, calls, "for new series of a known metric")
}

func TestLargeCommitKeepsItsOrderOverSeveralRounds(t *testing.T) {
	c := openTestCluster(t, 2, Options{SaltBuckets: 2})
	var points []point
	for i := range 1200 {
		points = append(points, at(named("m", "n", fmt.Sprint(i%40, strings.Repeat("v", 16000))), midnight, float64(i)))
	}
	c.db(0).write(points...)
	for name, samples := range c.db(1).read(column.AllTime(), "") {
		require.GreaterOrEqual(t, samples[midnight].Float(), 1160.0, name[:30])
	}
	require.EqualValues(t, 1200, c.db(0).Stats().SamplesAppended+c.db(1).Stats().SamplesAppended)
}

func TestKeyThatWentStaleLosesNoSample(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 1})
	c.arrange(1, 1)
	c.db(0).write(at(named("m"), midnight, 1))
	old := c.db(0).selectSeries(column.AllTime(), "")[0].ID

	a := c.db(0).Appender()
	defer a.Close()
	check(t, add(a, at(named("m"), midnight+1, 2)))
	require.Empty(t, a.unknown.refs, "only its key is known")
	c.moveBucket(0, c.Nodes[2])
	check(t, c.db(1).Delete(t.Context(), column.AllTime()))
	c.Nodes[2].Kill()
	check(t, a.Commit(t.Context()))
	require.Equal(t, map[string]map[int64]column.Number{named("m").String(): {midnight + 1: column.FloatNumber(2)}}, c.db(1).read(column.AllTime(), ""))
	require.Greater(t, c.db(0).selectSeries(column.AllTime(), "")[0].ID, old)
}

// lastRequest writes a point, and returns the request in which it went to its owner.
func (db *testDB) lastRequest(p point) []byte {
	a := db.Appender()
	defer a.Close()
	check(db.t, errors.Join(add(a, p), a.Commit(db.t.Context())))
	return slices.Clone(a.forwarder.parcels[0].message)
}

func TestLateCopyOfAParcelOverwritesNothing(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 1})
	c.arrange(1, 1)
	entry, owner := c.db(0), c.db(1)
	arrivesLate := func(request []byte) error {
		c.db(2).write(at(named("m"), midnight, 2))
		_, err := owner.takeCall(t.Context(), parcelMethod, owner.receive, request, nil)
		require.Equal(t, column.FloatNumber(2), owner.read(column.AllTime(), "")[named("m").String()][midnight])
		return err
	}

	request := entry.lastRequest(at(named("m"), midnight, 1))
	ctx, giveUp := context.WithCancel(t.Context())
	owner.handle(parcelMethod, func(ctx context.Context, _ uint64, _, _ []byte) ([]byte, error) {
		giveUp()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	_, err := entry.begin(ctx, entry.store.Placement(), owner.store.Run(), parcelMethod, slices.Clone(request))(nil)
	require.Error(t, err)
	owner.handle(parcelMethod, owner.receive)
	entry.write(at(named("m"), midnight, 1))
	require.ErrorIs(t, arrivesLate(request), errOvertaken, "after its sender lost sight of a call")

	request = entry.lastRequest(at(named("m"), midnight, 1))
	c.moveBucket(0, c.Nodes[2])
	c.moveBucket(0, c.Nodes[1])
	require.ErrorIs(t, arrivesLate(request), errOvertaken, "after its bucket was away")

	request = entry.lastRequest(at(named("m"), midnight, 1))
	c.Nodes[0].Kill()
	c.Settle()
	require.ErrorIs(t, arrivesLate(request), colstore.ErrUnavailable, "after its sender's death")
}

func TestParcelsWaitForTheirOwnersMemory(t *testing.T) {
	c := openTestCluster(t, 2, Options{SaltBuckets: 1, Memory: 1 << 10})
	c.arrange(1, 1)
	entry, owner := c.db(0), c.db(1)
	large := named("m", "pad", strings.Repeat("x", 1<<10))
	entry.write(at(large, midnight, 1))
	require.True(t, owner.receiving.TryAcquire(1), "a parcel has kept its memory")

	written := make(chan error, 1)
	go func() { written <- entry.tryWrite(at(named("n", "pad", large.Get("pad")), midnight, 1)) }()
	require.Eventually(t, func() bool { return !owner.receiving.TryAcquire(0) }, time.Minute, time.Millisecond, "nothing waits")
	require.Len(t, owner.read(column.AllTime(), ""), 1)
	owner.receiving.Release(1)
	check(t, <-written)
	require.Len(t, owner.read(column.AllTime(), ""), 2)
}

func TestCommitInDoubtIsRepeated(t *testing.T) {
	c := openTestCluster(t, 2, Options{SaltBuckets: 1})
	c.arrange(1, 1)
	owner := c.db(1)
	owner.handle(parcelMethod, func(context.Context, uint64, []byte, []byte) ([]byte, error) {
		owner.handle(parcelMethod, owner.receive)
		return nil, colstore.ErrInDoubt
	})
	c.db(0).write(at(named("m"), midnight, 1))
	require.Len(t, owner.read(column.AllTime(), "m"), 1)
}

func TestWhatWasQueuedEndsWithItsTenure(t *testing.T) {
	c := openTestCluster(t, 2, Options{SaltBuckets: 1})
	c.arrange(0, 0)
	first := c.db(0)
	first.write(at(named("m", "n", "stored"), midnight, 1))
	set, err := appendLabelSet(nil, labelsOf(named("m", "n", "queued")))
	check(t, err)
	check(t, first.index.NewWriter().Resolve(t.Context(), []index.Request{{Labels: set, Window: index.WindowOf(midnight)}}))

	c.moveBucket(0, c.Nodes[1])
	first.write(at(named("m", "n", "away"), midnight, 2))
	c.moveBucket(0, c.Nodes[0])
	first.write(at(named("m", "n", "back"), midnight, 3))
	first.DropCaches()
	var names []string
	for _, s := range c.db(1).selectSeries(column.AllTime(), "") {
		names = append(names, s.Labels.Get("n"))
	}
	require.Equal(t, []string{"stored", "away", "back"}, names)
}

func TestKnownMetricsNeedNoHome(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 2})
	c.arrange(2, 1)
	entry := c.db(0)
	entry.writeEveryKind(midnight)
	entry.write(manySeries("m", 20, midnight)...)

	after, err := c.db(2).release(t.Context(), []colstore.Move{{Table: metaTable}})
	check(t, err)
	entry.writeEveryKind(midnight + day)
	entry.write(manySeries("m", 40, midnight+day)...)
	committed := make(chan error)
	go func() { committed <- entry.tryWrite(at(named("new"), midnight, 1)) }()
	entry.write(manySeries("m", 40, midnight+2*day)...)
	entry.wantSeries(column.AllTime(), "new", 0)
	after()
	check(t, <-committed)
	entry.wantSeries(column.AllTime(), "", 42)
}

func TestLatestMetadataWinsWhicheverNodeTakesIt(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 1})
	for i, help := range []string{"a", "a", "b", "a", "b", "b", "a", "a", "b"} {
		a := c.db(i % 2).Appender()
		check(t, errors.Join(a.SetMetadata([]byte("m"), nil, []byte(help), nil), a.Commit(t.Context())))
		a.Close()
		got, err := c.db(2).Metadata(t.Context(), "m")
		check(t, err)
		require.Equal(t, []Metadata{{Metric: "m", Type: unknownType, Help: help}}, got, "write %d", i)
		c.moveHome(c.Nodes[i%3])
	}
}

func TestEachOwnerLimitsItsActiveSeries(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 2, MaxActiveSeries: 10})
	c.arrange(0, 2)
	old := manySeries("old", 8, midnight)
	require.Zero(t, c.db(0).refusedOf(slices.Repeat(old, 5)), "a series counts once, however many its samples")
	require.Equal(t, 98, c.db(1).refusedOf(append(old, manySeries("boom", 100, midnight)...)), "and whichever node it comes through")
	require.EqualValues(t, 10, c.db(2).Stats().ActiveSeries)
	require.Zero(t, c.db(1).Stats().ActiveSeries)
	require.Equal(t, 1, c.db(2).refusedOf(append(old, at(named("late"), midnight, 1))), "stored series go on")

	c.moveBucket(0, c.Nodes[0])
	c.Settle()
	require.Zero(t, c.db(1).refusedOf(manySeries("old", 8, midnight+1)))
	require.Less(t, c.db(1).refusedOf(manySeries("more", 100, midnight)), 95, "another owner brings its own room")
	require.EqualValues(t, 20, c.db(0).Stats().ActiveSeries+c.db(2).Stats().ActiveSeries)
}

func TestHistoryReachesOtherNodes(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 3})
	points := manySeries("m", 30, midnight)
	for i := range points {
		points[i].time += int64(i)
	}
	c.db(0).write(points...)
	c.db(0).writeEveryKind(midnight + 9)
	points = append(points, at(named("h"), midnight+9, 0), at(named("absent"), MinTime, 0))
	for node := range 2 { // one knows the keys, and one does not
		a := c.db(node).Appender()
		check(t, add(a, points...))
		history := a.History()
		for i, p := range points {
			for _, time := range []int64{midnight + 20, midnight + 9, midnight - day} {
				for _, exemplars := range []bool{false, true} {
					got, err := history.Reaches(t.Context(), a.samples[i].ref, time, exemplars)
					check(t, err)
					require.Equal(t, p.time >= time && (!exemplars || p.series.Get(metricLabel) == "h"), got, "%v from %d", p, time)
				}
			}
		}
		history.Close()
		a.Close()
	}
}

func TestANodeChangesRetentionForAll(t *testing.T) {
	opts := Options{SaltBuckets: 3}
	setClock(&opts, midnight)
	c := openTestCluster(t, 3, opts)
	c.db(0).write(append(manySeries("short", 60, midnight-2*day), manySeries("long", 60, midnight-2*day)...)...)

	c.options.Retention.Rules = []retention.Rule{{Selector: matchersOf(t, "short"), Period: hours(24)}}
	_, err := c.add()
	loss, ok := errors.AsType[*LossError](err)
	require.True(t, ok, err)
	require.Equal(t, []int64{60, 60}, []int64{loss.Series, loss.Samples})
	c.db(1).wantSeries(column.AllTime(), "", 120)

	c.options.ConfirmRetention = true
	_, err = c.add()
	check(t, err)
	c.Nodes[1].Kill()
	c.options.Retention, c.options.ConfirmRetention = retention.Change{}, false
	later, err := c.add()
	check(t, err)
	for _, db := range []*testDB{c.db(0), c.db(2), later} {
		require.Equal(t, hours(24), db.Retention().PeriodOf(named("short")))
		db.wantSeries(column.AllTime(), "", 60)
		db.write(manySeries("long", 60, midnight-3*day)...)
		for _, p := range manySeries("short", 10, midnight-2*day) {
			refusal, ok := errors.AsType[*Refusal](db.tryWrite(p))
			require.True(t, ok)
			require.Equal(t, ReasonExpired, refusal.Reason)
		}
	}
	check(t, later.Compact(t.Context()))
	c.arrange(0, 0)
	require.Equal(t, 120, c.db(0).cells(TableName))
}

func TestClusterStartsAgainAfterEveryNodeHasStopped(t *testing.T) {
	c := openTestCluster(t, 3, Options{SaltBuckets: 3, Retention: retention.Change{Default: hours(24 * 365 * 100)}})
	c.db(0).write(manySeries("m", 30, midnight)...)
	c.Nodes[0].Stop()
	c.Nodes[1].Kill()
	c.Nodes[2].Kill()
	c.options = Options{}
	db, err := c.add()
	check(t, err)
	require.Equal(t, 3, db.SaltBuckets())
	require.Equal(t, hours(24*365*100), db.Retention().Default)
	db.write(manySeries("m", 60, midnight)...)
	db.wantSeries(column.AllTime(), "", 60)
}

func TestUnitsOfANewDatabase(t *testing.T) {
	regions := map[string][]string{}
	for _, r := range openTestDB(t, Options{SaltBuckets: 2}).store.Regions() {
		unit := Unit(r.Table, r.Start)
		regions[unit] = append(regions[unit], r.Table)
	}
	require.Equal(t, map[string][]string{
		"tsdb": {"tsdb_meta", "tsdb_notes", "tsdb_uid"}, "tsdb/0": {"tsdb", "tsdb_index"}, "tsdb/1": {"tsdb", "tsdb_index"},
	}, regions)
	require.Empty(t, Unit("users", nil))
}
