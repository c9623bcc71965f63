package activity

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func tick(n int) time.Time { return start.Add(time.Duration(n) * Interval) }

func region(from, to, owner string, writes int64) colstore.RegionInfo {
	return colstore.RegionInfo{Table: "t", Start: []byte(from), End: []byte(to), Owner: owner, Writes: writes}
}

func TestRatesAcrossSplitsAndMoves(t *testing.T) {
	a, b := NewHistory(), NewHistory()
	for i, regions := range [][]colstore.RegionInfo{
		{region("", "", "a", 1000)},
		{region("", "", "a", 1020)},
		{region("", "m", "a", 4), region("m", "", "a", 60)},
		{region("", "m", "b", 2), region("m", "", "a", 70)},
	} {
		a.Record(tick(i), regions, "a")
		b.Record(tick(i), regions, "b")
	}
	now := tick(3).UnixMilli()
	require.Equal(t, []Frame{
		{now - 4000, 2000, []Region{{Node: "a", Writes: 10}}},
		{now - 2000, 2000, []Region{{End: "6d", Node: "a", Writes: 2}, {Start: "6d", Node: "a", Writes: 30}}},
		{now, 2000, []Region{{End: "6d", Node: "b", Writes: 1}, {Start: "6d", Node: "a", Writes: 5}}},
	}, MergeFrames(append(a.Frames("t", 0, now, "a"), b.Frames("t", 0, now, "b")...)))
	require.Len(t, a.Frames("t", now-2000, now, "a"), 1)
	require.Empty(t, a.Frames("other", 0, now, "a"))
}

func TestOldFramesAreThinnedWithoutGaps(t *testing.T) {
	const ticks = int(25*time.Hour/Interval) + 7
	h := NewHistory()
	for i := range ticks + 1 {
		h.Record(tick(i), []colstore.RegionInfo{region("", "", "", int64(i)*6)}, "")
	}
	now := tick(ticks).UnixMilli()
	frames := h.Frames("t", 0, now, "")
	require.Less(t, len(frames), 700)
	require.Less(t, frames[0].Time, now-(23*time.Hour).Milliseconds())
	require.Equal(t, now, frames[len(frames)-1].Time)
	for i, f := range frames[1:] {
		require.Equal(t, frames[i].Time, f.Time-f.Span)
		require.InDelta(t, 3, f.Regions[0].Writes, 0.001)
	}
}

func TestManyRegionsShortenTheHistory(t *testing.T) {
	h, regions := NewHistory(), make([]colstore.RegionInfo, maxLoads/20)
	for i := range regions {
		regions[i] = region(string(rune(i)), "", "", 0)
	}
	for i := range 25 {
		h.Record(tick(i), regions, "")
	}
	require.Len(t, h.tiers[0].frames, 20)
}

func TestSeriesByMinute(t *testing.T) {
	var c Churn
	c.Record(tick(0), 3)
	c.Record(tick(1), 5)
	c.Record(tick(31), 6)
	first := start.Add(time.Minute).UnixMilli()
	require.Equal(t, []Minute{{first, 10}, {first + 60_000, 2}}, MergeMinutes(append(c.Minutes(), c.Minutes()...)))
	for i := range 2 * maxMinutes {
		c.Record(tick(30*i), 6)
	}
	require.Len(t, c.Minutes(), maxMinutes)
}
