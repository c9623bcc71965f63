package tsdb

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
)

func manySeries(name string, count int, time int64) (points []point) {
	for i := range count {
		points = append(points, at(named(name, "n", strconv.Itoa(i)), time, 1))
	}
	return points
}

// refusedOf commits the points together, and counts those that are over the limit.
func (db *testDB) refusedOf(points []point) (refused int) {
	a := db.Appender()
	defer a.Close()
	for _, p := range points {
		if refusal, ok := errors.AsType[*Refusal](add(a, p)); ok {
			require.Equal(db.t, ReasonSeriesLimit, refusal.Reason)
			refused++
		}
	}
	check(db.t, a.Commit(db.t.Context()))
	return refused
}

func TestExplosionRefusesOnlyNewSeries(t *testing.T) {
	db := openTestDB(t, Options{MaxActiveSeries: 10})
	require.Zero(t, db.refusedOf(slices.Repeat(manySeries("old", 8, midnight), 50)), "a series counts once, however many its samples")
	require.Equal(t, 98, db.refusedOf(manySeries("boom", 100, midnight)))
	require.Zero(t, db.refusedOf(manySeries("old", 8, midnight+1)))

	for range idleSweeps {
		check(t, db.active.sweep(1<<30))
	}
	require.Equal(t, 90, db.refusedOf(manySeries("bang", 100, midnight)), "idle series make room")
	require.Zero(t, db.refusedOf(manySeries("old", 8, midnight+2)), "after they have left memory")

	db.reopen()
	require.Equal(t, 90, db.refusedOf(manySeries("burst", 100, midnight)))
	require.Zero(t, db.refusedOf(manySeries("old", 8, midnight+3)), "after a restart")
	require.EqualValues(t, 10, db.Stats().SeriesCreated)
}

func TestHistoryPassesTheSeriesLimitWithinBoundedMemory(t *testing.T) {
	db := openTestDB(t, Options{MaxActiveSeries: 10})
	a := db.Appender()
	defer a.Close()
	a.Backfill()
	check(t, add(a, manySeries("past", 100, midnight)...))
	check(t, a.Commit(t.Context()))
	require.Zero(t, db.refusedOf(manySeries("live", 5, midnight)))

	require.Zero(t, db.refusedOf(manySeries("past", 100, midnight+day)))
	require.EqualValues(t, 20, db.Stats().ActiveSeries)
	db.reopen()
	series, err := db.Select(t.Context(), column.Span{From: midnight + day, To: midnight + day}, labels.MustNewMatcher(labels.MatchEqual, metricLabel, "past"))
	check(t, err)
	require.Len(t, series, 100)
}

func TestMetadataStopsGrowingAtItsLimit(t *testing.T) {
	db := openTestDB(t, Options{})
	a := db.Appender()
	defer a.Close()
	help := []byte(strings.Repeat("h", MaxMetadataBytes))
	for i := range maxAllMetadata / MaxMetadataBytes {
		check(t, a.SetMetadata([]byte(strconv.Itoa(i)), nil, help, nil))
		check(t, a.Commit(t.Context()))
		if db.metadata.total.Load() >= maxAllMetadata {
			break
		}
	}
	refusal, ok := errors.AsType[*Refusal](a.SetMetadata([]byte("new"), nil, []byte("help"), nil))
	require.True(t, ok)
	require.Equal(t, ReasonMetadataLimit, refusal.Reason)

	check(t, a.SetMetadata([]byte("0"), nil, []byte("shorter"), nil))
	check(t, a.SetMetadata([]byte("1"), nil, []byte("shorter"), nil))
	check(t, a.Commit(t.Context()))
	check(t, a.SetMetadata([]byte("new"), nil, []byte("help"), nil))
}

func TestAFewIdleSeriesAmongBusyOnesMakeRoom(t *testing.T) {
	db := openTestDB(t, Options{MaxActiveSeries: 10})
	require.Zero(t, db.refusedOf(manySeries("gone", 2, midnight)))
	for i := range int64(idleSweeps) {
		require.Zero(t, db.refusedOf(manySeries("busy", 8, midnight+i)))
		check(t, db.active.sweep(1<<30))
	}
	require.Equal(t, 1, db.refusedOf(manySeries("new", 3, midnight)))
}
