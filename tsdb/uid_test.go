package tsdb

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
)

func TestTSUIDsAreBatchedAndStable(t *testing.T) {
	db := openTestDB(t, Options{})
	db.write(at(named("m", "host", "h0"), 1000, 1))
	uid, err := db.FindUID(TagKey, "host")
	require.NoError(t, err)
	require.Zero(t, uid, "writing assigns no tag a UID")

	sets := make([]labels.Labels, 10_000)
	for i := range sets {
		sets[i] = named("m", "host", "h"+strconv.Itoa(i))
	}
	commits := db.store.Stats().Commits
	var answers [3][]string
	var wg sync.WaitGroup
	for i := range answers {
		wg.Go(func() {
			var err error
			answers[i], err = db.TSUIDs(t.Context(), sets)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	require.LessOrEqual(t, db.store.Stats().Commits-commits, int64(12))

	db.reopen()
	after, err := db.TSUIDs(t.Context(), slices.Concat(sets, []labels.Labels{named("m", "a", "new", "host", "h1")}))
	require.NoError(t, err)
	for _, before := range answers {
		require.Equal(t, before, after[:len(sets)])
	}
	require.Equal(t, "000001"+"000001000002"+"000002002711", after[len(sets)])
	set, err := db.SeriesOfTSUID(after[9999])
	require.NoError(t, err)
	require.Equal(t, sets[9999].String(), set.String())
}

func TestUIDText(t *testing.T) {
	for uid, want := range map[UID]string{
		0x2a: "00002A", 0xfffffe: "FFFFFE", 0xffffff: "FFFFFF000000FFFFFF", math.MaxUint32: "FFFFFF0000FFFFFFFF",
	} {
		require.Equal(t, want, uid.String())
		parsed, ok := ParseUID(want)
		require.True(t, ok)
		require.Equal(t, uid, parsed)
	}
}

func FuzzParseUID(f *testing.F) {
	f.Add("2a")
	f.Add("FFFFFF000001000000")
	f.Fuzz(func(t *testing.T, text string) {
		if uid, ok := ParseUID(text); ok {
			again, _ := ParseUID(uid.String())
			require.Equal(t, uid, again)
		}
	})
}

func TestSuggestFollowsTheIndex(t *testing.T) {
	db := openTestDB(t, Options{SaltBuckets: 2, pageSeries: 2})
	var want []string
	for i := range 100 {
		want = append(want, fmt.Sprintf("v%02d", i))
		db.write(at(named("v", "k"+strconv.Itoa(i%3), want[i]), 1000, 1))
		got, err := db.Suggest(t.Context(), TagValue, "v", 1000)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	require.NoError(t, db.Delete(t.Context(), column.AllTime(), matchersOf(t, `{k0="v21"}`)...))
	got, err := db.Suggest(t.Context(), TagValue, "v2", 3)
	require.NoError(t, err)
	require.Equal(t, []string{"v20", "v22", "v23"}, got)
}

func TestNotesOutlastARestart(t *testing.T) {
	db := openTestDB(t, Options{})
	series, text := named("m", "host", "a"), Text{"d", "n", map[string]string{"k": "v"}}
	event, deleted := &Annotation{Series: series, Start: 2000, End: 3000, Text: text}, &Annotation{Series: series, Start: 1500}
	want := []Note{
		event, &Annotation{Start: 2000}, &NameMeta{Kind: TagKey, Name: "host", Created: 1, Text: text},
		&SeriesMeta{Series: series, Units: "s", Max: new(1.5)},
	}
	require.NoError(t, db.PutNotes(t.Context(), append(want, deleted)...))
	require.NoError(t, db.DeleteNotes(t.Context(), deleted))
	require.ErrorAs(t, db.PutNotes(t.Context(), &Annotation{Start: 1}, &SeriesMeta{}), new(*Refusal))
	db.reopen()

	var got []Note
	require.NoError(t, db.EachNote(t.Context(), func(n Note) error { got = append(got, n); return nil }))
	require.ElementsMatch(t, want, got)
	found, err := db.Annotations(t.Context(), "m", column.Span{From: 0, To: 2000})
	require.NoError(t, err)
	require.Equal(t, []*Annotation{event}, found)
}

// BenchmarkSuggest looks for a prefix among a million series' values.
func BenchmarkSuggest(b *testing.B) {
	db := openTestDB(b, Options{})
	for metric := range 100 {
		points := make([]point, 10_000)
		for host := range points {
			points[host] = at(named("m"+strconv.Itoa(metric), "host", "web"+strconv.Itoa(host), "dc", strconv.Itoa(host%10)), 1000, 1)
		}
		db.write(points...)
	}
	for _, kind := range []NameKind{MetricName, TagKey, TagValue} {
		b.Run(string(kind), func(b *testing.B) {
			for b.Loop() {
				names, err := db.Suggest(b.Context(), kind, "", 1000)
				require.NoError(b, err)
				require.NotEmpty(b, names)
			}
		})
	}
}
