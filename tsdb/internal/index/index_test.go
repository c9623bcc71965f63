package index

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

// testIndex is an index of one bucket.
type testIndex struct {
	*Index
	t     *testing.T
	store *colstore.Store
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTestIndex(t *testing.T) *testIndex {
	store, err := colstore.Open(colstore.Options{Storage: storage.NewMemory()})
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	x := &testIndex{t: t, store: store}
	x.reopen()
	return x
}

func (x *testIndex) reopen() {
	var err error
	x.Index, err = Open(x.store, Options{Buckets: 1, CacheBytes: 64 << 20})
	check(x.t, err)
}

func labelSet(text ...string) (set LabelSet) {
	for pair := range slices.Chunk(text, 2) {
		set = set.Append([]byte(pair[0]), []byte(pair[1]))
	}
	return set
}

func pod(i int) LabelSet {
	return labelSet(metricLabel, "m"+strconv.Itoa(i%300), "pod", strconv.Itoa(i))
}

func (x *testIndex) write(time int64, sets ...LabelSet) (keys []Key) {
	x.t.Helper()
	w, requests := x.NewWriter(), make([]Request, len(sets))
	for i, set := range sets {
		requests[i] = Request{Labels: set, Window: WindowOf(time)}
	}
	check(x.t, w.Resolve(x.t.Context(), requests))
	for _, r := range requests {
		w.Mark(r.Key, r.Window)
		keys = append(keys, r.Key)
	}
	check(x.t, w.Commit(x.t.Context()))
	return keys
}

func (x *testIndex) find(span column.Span, kind labels.MatchType, name, value string) []Series {
	x.t.Helper()
	found, err := x.Select(x.t.Context(), FirstBuckets(256), span, 0, []*labels.Matcher{labels.MustNewMatcher(kind, name, value)})
	check(x.t, err)
	return found
}

func TestHashIsFixed(t *testing.T) {
	set := labelSet(metricLabel, "sys.cpu", "host", "a")
	if want := "\x08__name__\x07sys.cpu\x04host\x01a"; string(set) != want {
		t.Errorf("label set = %q, want %q", set, want)
	}
	if got, want := set.Hash(), uint64(0x5accab2ca4d37d2b); got != want {
		t.Errorf("hash = %#x, want %#x", got, want)
	}
}

// One write fills two volumes, in which every series has a value of its own.
func TestFullVolumes(t *testing.T) {
	const count, later = 2*volumeSize + 100, 5 * windowMillis
	x := openTestIndex(t)
	var sets, survivors []LabelSet
	for i := range count {
		if sets = append(sets, pod(i)); i%10_000 == 0 {
			survivors = append(survivors, pod(i))
		}
	}
	keys := x.write(0, sets...)
	x.write(later, survivors...)
	if last := keys[count-1].ID; last != count+2 { // each volume skips one
		t.Errorf("the last ID is %d of %d series", last, count)
	}
	x.reopen()
	if x.CacheBytes() > 0 {
		t.Errorf("Open loaded %d bytes", x.CacheBytes())
	}
	if again := x.write(0, sets...); !slices.Equal(again, keys) || x.Created() > 0 {
		t.Errorf("%d series were created again", x.Created())
	}
	for span, want := range map[column.Span]int{column.AllTime(): count, {From: later, To: later}: len(survivors)} {
		values, err := x.LabelValues(t.Context(), FirstBuckets(256), span, "pod", nil)
		check(t, err)
		found := x.find(span, labels.MatchRegexp, "pod", "[0-9]+")
		if len(values) != want || !slices.IsSorted(values) || len(found) != want {
			t.Errorf("%v: %d values and %d series, want %d", span, len(values), len(found), want)
		}
		for i, s := range found {
			if n, _ := strconv.Atoi(s.Labels.Get("pod")); s.Key != keys[n] || i > 0 && s.Metric < found[i-1].Metric {
				t.Fatalf("series %d is %v, which was written as %v", i, s, keys[n])
			}
		}
	}
}

func TestEqualHashesAreDifferentSeries(t *testing.T) {
	var twins []LabelSet
	seen := map[uint32]int{}
	for i := 0; twins == nil; i++ {
		hash := shortHash(pod(i).Hash())
		if other, ok := seen[hash]; ok {
			twins = []LabelSet{pod(other), pod(i)}
		}
		seen[hash] = i
	}
	x := openTestIndex(t)
	keys := x.write(0, twins...)
	x.pageSeries = 1
	for i := range volumeSize / pageSize { // close the volume, so that its hashes are stored
		x.write(0, pod(-i-1))
	}
	x.reopen()
	if again := x.write(0, twins...); keys[0].ID == keys[1].ID || !slices.Equal(again, keys) {
		t.Errorf("keys %v, then %v", keys, again)
	}
}

func TestLongLabelsClosePagesEarly(t *testing.T) {
	x := openTestIndex(t)
	var sets []LabelSet
	for i := range 600 {
		sets = append(sets, labelSet(metricLabel, "m", "query", fmt.Sprint(i, strings.Repeat("x", 16_000))))
	}
	if keys := x.write(0, sets...); keys[599].ID < 8*pageSize {
		t.Errorf("nine megabytes of labels end at ID %d", keys[599].ID)
	}
	x.reopen()
	if found := x.find(column.AllTime(), labels.MatchNotRegexp, "query", "59[0-9]x+"); len(found) != 590 {
		t.Errorf("found %d series, want 590", len(found))
	}
}

func TestMetricKeepsItsUID(t *testing.T) {
	x := openTestIndex(t)
	x.pageSeries = 1 // so that no page remembers the name
	before := x.write(0, labelSet(metricLabel, "a"), labelSet(metricLabel, "b"))
	x.reopen()
	after := x.write(0, labelSet(metricLabel, "b", "x", "1"), labelSet(metricLabel, "c"))
	if got := []uint32{before[0].Metric, before[1].Metric, after[0].Metric, after[1].Metric}; !slices.Equal(got, []uint32{1, 2, 2, uidBlock + 1}) {
		t.Errorf("UIDs of a, b, b, c: %v", got)
	}
}

func TestPresenceIsConsolidated(t *testing.T) {
	x := openTestIndex(t)
	var sets []LabelSet
	for i := range 3000 {
		sets = append(sets, pod(i))
	}
	x.write(0, sets...)
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(sets), func(i, j int) { sets[i], sets[j] = sets[j], sets[i] })
	for request := range slices.Chunk(sets, 60) {
		x.write(windowMillis, request...)
	}
	size := 0
	check(t, x.table.readRow(dayFamily, dayKey{day: WindowOf(0).day()}.row(), nil, func(_, value []byte) error {
		size += len(value)
		return nil
	}))
	if size == 0 || size > 100 {
		t.Errorf("two full windows take %d bytes", size)
	}
}
