package colstore

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/window"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/visibility"
)

var simulationSeeds = flag.Uint64("seeds", 40, "how many seeds the model test runs")

// TestStoreMatchesModel runs random writes, reads, flushes, compactions, splits,
// merges, restarts and power cuts against the model. The seed also picks the
// options, since tuning must never change an answer.
func TestStoreMatchesModel(t *testing.T) {
	for seed := range *simulationSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			sim := newSimulation(t, seed)
			for range 400 {
				sim.step()
			}
			sim.checkAll()
			if err := sim.store.Close(); !sim.powerIsCut() {
				sim.must(err)
			}
		})
	}
}

const (
	simPeriod = 6 * 60 * 60 * 1000
	simStart  = 100 * window.DayWidth
)

var errPowerCut = errors.New("power cut")

type simulation struct {
	*testing.T
	rng         *rand.Rand
	now         atomic.Int64
	options     Options
	store       *Store
	table       *Table
	handles     map[string]*Handle
	model       model
	snapshots   map[string]model
	periods     []int64
	expressions []string

	powerMu  sync.Mutex
	survivor *storage.Memory // what the power cut left, once it has happened
}

func pickOne[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func newSimulation(t *testing.T, seed uint64) *simulation {
	sim := prepareSimulation(t, seed)
	sim.open(sim.options.Storage.(*storage.Memory))
	return sim
}

// prepareSimulation leaves a closed store with an empty table.
func prepareSimulation(t *testing.T, seed uint64) *simulation {
	rng := rand.New(rand.NewPCG(seed, 0))
	sim := &simulation{T: t, rng: rng, model: model{map[string]FamilySchema{}, map[modelColumn][]modelVersion{}}}
	sim.snapshots = map[string]model{}
	sim.now.Store(simStart)
	sim.options = Options{
		Memory: pickOne[int64](rng, 8<<10, 64<<10, 1<<20), RegionSplitSize: pickOne[int64](rng, 1<<10, 1<<20),
		Now: func() time.Time { return time.UnixMilli(sim.now.Load()) },
	}
	sim.periods = pickOne(rng, []int64{399, 400}, []int64{-3, -1, 0, 1, 380, 396, 399, 400, 401, 520}, []int64{385, 390, 395, 400, 405})
	sim.expressions = pickOne(rng, []string{""}, []string{"", "", "", "a"}, []string{"", "", "a", "a&b", "!b"})
	packing := &Packing{RowKeyLen: 6, PeriodOffset: rng.IntN(3), Period: simPeriod, Yielding: new(column.FloatNumber(-1))}
	ttl := pickOne(rng, 0, 3*24*time.Hour)
	schema := TableSchema{Name: "t", SplitPrefix: rng.IntN(2), Families: []FamilySchema{
		{Name: "plain", Versions: 1 + rng.IntN(3), TimeWindows: rng.IntN(2) == 0, BlockSize: pickOne(rng, 1, 8, 512), Bloom: pickOne(rng, RowBloom, ColumnBloom)},
		{Name: "expiring", Versions: 3, MinVersions: rng.IntN(3), TTL: time.Second, BlockSize: 64, Bloom: NoBloom, Compression: pickOne(rng, Zstd, Snappy, NoCompression, Deflate, LZ4), TimeWindows: rng.IntN(2) == 0},
		// Anything is put in this one, and only packed or labelled cells in the next.
		{Name: "mixed", Versions: 1 + rng.IntN(2), MinVersions: rng.IntN(2), TTL: ttl, Packing: packing},
		{Name: "packed", Versions: 1, TTL: ttl, Packing: packing},
	}}
	for _, f := range schema.Families {
		sim.model.families[f.Name] = f
	}
	sim.options.Storage = storage.NewMemory()
	store, err := Open(sim.options)
	sim.must(err)
	_, err = store.CreateTable(schema)
	sim.must(errors.Join(err, store.Close()))
	return sim
}

func (sim *simulation) must(err error) {
	sim.Helper()
	if err != nil {
		sim.Fatal(err)
	}
}

// open opens the store, and now and then cuts the power during recovery too.
func (sim *simulation) open(disk *storage.Memory) {
	sim.options.Storage, sim.survivor = disk, nil
	if sim.rng.IntN(3) == 0 {
		sim.cutPowerAfter(sim.rng.IntN(40))
	}
	var err error
	if sim.store, err = Open(sim.options); err != nil && sim.powerIsCut() {
		sim.open(sim.survivor)
		return
	}
	sim.must(err)
	sim.table, err = sim.store.Table("t")
	sim.must(err)
	sim.handles = map[string]*Handle{}
	if !sim.table.IsEnabled() {
		if err := sim.table.Enable(); sim.powerIsCut() {
			_ = sim.store.Close()
			sim.open(sim.survivor)
		} else {
			sim.must(err)
		}
	}
}

// cutPowerAfter lets some more I/O operations through and fails all the rest.
func (sim *simulation) cutPowerAfter(operations int) {
	disk, rng := sim.options.Storage.(*storage.Memory), rand.New(rand.NewPCG(sim.rng.Uint64(), 0))
	disk.SetFault(func(op, _ string) error {
		sim.powerMu.Lock()
		defer sim.powerMu.Unlock()
		if op == "read" {
			return nil
		}
		if operations--; operations < 0 && sim.survivor == nil {
			sim.survivor = disk.Crash(rng)
		}
		if sim.survivor != nil {
			return errPowerCut
		}
		return nil
	})
}

func (sim *simulation) powerIsCut() bool {
	sim.powerMu.Lock()
	defer sim.powerMu.Unlock()
	return sim.survivor != nil
}

func (sim *simulation) step() {
	sim.now.Add(pickOne[int64](sim.rng, 0, 0, 1, 40, 300, 15*60*1000))
	before := sim.model.clone()
	err := sim.randomOperation()
	if !sim.powerIsCut() {
		sim.must(err)
		return
	}
	_ = sim.store.Close()
	sim.open(sim.survivor)
	// A write that failed may be there or not, but only as a whole.
	if err != nil && !slices.Equal(sim.scan(everything), sim.model.scan(everything, nil, sim.now.Load())) {
		sim.model = before
	}
	for _, f := range sim.table.Schema().Families {
		sim.model.families[f.Name] = f
	}
	sim.checkAll()
}

func (sim *simulation) randomOperation() error {
	ctx := sim.Context()
	switch n := sim.rng.IntN(100); {
	case n < 30:
		return sim.apply(sim.mutation())
	case n < 48:
		return sim.batch()
	case n < 50:
		return sim.apply(sim.newMutation(sim.trackKey()).Increment("plain", []byte("counter"), sim.rng.Int64N(10)-3))
	case n < 51:
		return sim.load()
	case n < 54:
		return sim.administer()
	case n < 58:
		return sim.checkAndMutate()
	case n < 66:
		return sim.store.Flush(ctx)
	case n < 72:
		return sim.compactSomething()
	case n < 73:
		return sim.store.Compact(ctx)
	case n < 76:
		return sim.table.moveBoundaries(func(*tableLayout, [][]byte) ([][]byte, error) {
			return append([][]byte{nil}, sim.bounds(sim.rng.IntN(5))...), nil
		})
	case n < 79:
		sim.cutPowerAfter(sim.rng.IntN(12))
	case n < 80:
		if err := sim.store.Close(); err != nil || sim.powerIsCut() {
			return err
		}
		sim.options.Storage.(*storage.Memory).SetFault(nil)
		sim.open(sim.options.Storage.(*storage.Memory))
	default:
		sim.checkReads()
	}
	return nil
}

func (sim *simulation) packing() *Packing { return sim.model.families["packed"].Packing }

func (sim *simulation) trackKey() []byte {
	return []byte{pickOne[byte](sim.rng, 0, 1, 0xff), pickOne[byte](sim.rng, 0, 7)}
}

func (sim *simulation) packedTime() int64 {
	return pickOne(sim.rng, sim.periods...)*simPeriod + pickOne[int64](sim.rng, 0, 1, 256, 70000, simPeriod-1)
}

func (sim *simulation) row() []byte {
	row := sim.packing().AppendRowKey(nil, sim.trackKey(), sim.packedTime())
	if sim.rng.IntN(4) == 0 {
		return append(row, 0)[:1+sim.rng.IntN(7)]
	}
	return row
}

func (sim *simulation) bounds(n int) (keys [][]byte) {
	for range n {
		keys = append(keys, sim.row())
	}
	slices.SortFunc(keys, bytes.Compare)
	return slices.CompactFunc(keys, bytes.Equal)
}

func (sim *simulation) qualifier() []byte {
	if sim.rng.IntN(3) == 0 {
		return []byte(pickOne(sim.rng, "", "\x00", "\x00\x00\x00\x01\x00", "a", "\xff\xff\xff\xff"))
	}
	return sim.packing().AppendQualifier(nil, sim.packedTime())
}

func (sim *simulation) number() column.Number {
	return pickOne(sim.rng, *sim.packing().Yielding, column.Number{Kind: column.Empty}, column.FloatNumber(float64(sim.rng.IntN(9))),
		column.FloatNumber(sim.rng.Float64()), column.Number{Bits: sim.rng.Uint64()}, column.IntNumber(sim.rng.Int64()>>sim.rng.IntN(64)))
}

func (sim *simulation) timestamp() int64 {
	return pickOne(sim.rng, sim.packedTime(), sim.now.Load()-sim.rng.Int64N(3)*400, simStart+sim.rng.Int64N(4), sim.now.Load()+500)
}

func (sim *simulation) span() *column.Span {
	a, b := sim.timestamp(), sim.timestamp()
	return &column.Span{From: pickOne(sim.rng, min(a, b), min(a, b), math.MinInt64), To: pickOne(sim.rng, max(a, b), max(a, b), math.MaxInt64)}
}

func (sim *simulation) columns(families ...string) Columns {
	family := pickOne(sim.rng, families...)
	return pickOne(sim.rng, Columns{Family: family}, Column(family, sim.qualifier()), Columns{family, sim.qualifier(), sim.qualifier()})
}

// newMutation picks an expression, and a writer that it admits.
func (sim *simulation) newMutation(row []byte) *Mutation {
	m := &Mutation{Row: row, Visibility: pickOne(sim.rng, sim.expressions...)}
	m.Authorizations = simReaders[pickOne(sim.rng, modelReaders[m.Visibility]...)]
	return m
}

func (sim *simulation) mutation() *Mutation {
	m := sim.newMutation(sim.row())
	existing := sim.model.sortedColumns()
	for i := range 1 + sim.rng.IntN(4) {
		family, qualifier := pickOne(sim.rng, "plain", "expiring", "mixed"), sim.qualifier()
		value := pickOne(sim.rng, AppendNumber(nil, sim.number()), fmt.Append(nil, sim.rng.IntN(100)))
		at := sim.timestamp()
		// Mostly come back to a column that is there, so that versions pile up.
		if len(existing) > 0 && sim.rng.IntN(4) > 0 {
			if c := pickOne(sim.rng, existing...); c.family != "packed" && c.qualifier != "counter" && (i == 0 || c.row == string(m.Row)) {
				m.Row, family, qualifier = []byte(c.row), c.family, []byte(c.qualifier)
				existing = []modelColumn{c}
				if versions := sim.model.columns[c]; len(versions) > 0 && sim.rng.IntN(2) == 0 {
					at = pickOne(sim.rng, versions...).time
				}
			}
		}
		switch n := sim.rng.IntN(20); {
		case n < 7:
			m.Put(family, qualifier, value)
		case n < 13:
			m.PutAt(family, qualifier, at, value)
		case n < 14:
			m.Append(family, []byte("appended"), value)
		case n < 15:
			m.DeleteNewest(family, qualifier)
		case n < 17:
			m.DeleteVersion(family, qualifier, at)
		case n < 18:
			m.DeleteColumn(family, qualifier)
		default:
			m.Delete(Deletion{sim.columns(family, "packed", ""), pickOne(sim.rng, nil, sim.span())})
		}
	}
	return m
}

func (sim *simulation) handle(family string, key []byte) *Handle {
	if sim.handles[family+string(key)] == nil || sim.rng.IntN(20) == 0 {
		f, err := sim.table.Family(family)
		sim.must(err)
		h, err := f.Handle(key)
		sim.must(err)
		sim.handles[family+string(key)] = &h
	}
	return sim.handles[family+string(key)]
}

func (sim *simulation) batch() error {
	b, now := sim.store.NewBatch(), sim.now.Load()
	for range 1 + sim.rng.IntN(12) {
		switch key, n := sim.trackKey(), sim.rng.IntN(30); n {
		case 0:
			span := *sim.span()
			b.DeleteSpan(sim.handle("packed", key), span)
			sim.model.deleteWhere(now, func(c modelColumn, t int64) bool { return sim.model.inTrack(c, "packed", key) && span.Contains(t) })
		case 1, 2:
			m := sim.mutation()
			m.Changes = slices.DeleteFunc(m.Changes, func(c Change) bool { return c.reads() })
			b.Mutate(sim.table, m)
			sim.model.mutate(m, now)
		case 3, 4:
			t, p := sim.packedTime(), sim.packing()
			m := sim.newMutation(p.AppendRowKey(nil, key, t)).Put("packed", p.AppendQualifier(nil, t), AppendNumber(nil, sim.number()))
			b.Mutate(sim.table, m)
			sim.model.mutate(m, now)
		default:
			family, t, value, p := pickOne(sim.rng, "packed", "packed", "mixed"), sim.packedTime(), sim.number(), sim.packing()
			b.Append(sim.handle(family, key), t, value)
			sim.model.mutate(NewMutation(p.AppendRowKey(nil, key, t)).Put(family, p.AppendQualifier(nil, t), AppendNumber(nil, value)), now)
		}
	}
	return b.Commit(sim.Context())
}

func (sim *simulation) apply(m *Mutation) error {
	want := sim.model.mutate(m, sim.now.Load())
	result, err := sim.table.Apply(sim.Context(), nil, m)
	if err == nil && !slices.EqualFunc(result.Cells, want, func(c Cell, want string) bool { return describe(&c) == want }) {
		sim.Fatalf("the mutation wrote %v, want %q", result.Cells, want)
	}
	return err
}

func (sim *simulation) load() error {
	loader, err := sim.table.NewLoader()
	if err != nil || sim.model.families["plain"].TimeWindows {
		return err
	}
	defer loader.Close()
	for range 60 {
		m := sim.newMutation(sim.row()).PutAt("plain", sim.qualifier(), sim.timestamp(), fmt.Append(nil, sim.rng.IntN(100)))
		if sim.model.mutate(m, sim.now.Load()); err == nil {
			err = loader.Add(sim.Context(), m)
		}
	}
	if err != nil {
		return err
	}
	return loader.Commit(sim.Context())
}

// administer takes, restores or deletes a snapshot, truncates, or alters a family.
func (sim *simulation) administer() error {
	name := fmt.Sprint("s", sim.rng.Uint64())
	switch existing, n := sim.store.Snapshots(), sim.rng.IntN(10); {
	case n < 2:
		sim.snapshots[name] = sim.model.clone()
		return sim.table.Snapshot(sim.Context(), name)
	case n < 3 && len(existing) > 0:
		return sim.store.DeleteSnapshot(pickOne(sim.rng, existing...).Name)
	case n < 5 && len(existing) > 0:
		name = pickOne(sim.rng, existing...).Name
		sim.model, sim.handles = sim.snapshots[name].clone(), map[string]*Handle{}
		return errors.Join(sim.table.Disable(), sim.table.Restore(name), sim.table.Enable())
	case n < 6:
		sim.model.columns, sim.handles = map[modelColumn][]modelVersion{}, map[string]*Handle{}
		return errors.Join(sim.table.Disable(), sim.table.Truncate())
	}
	f := sim.model.families["plain"]
	if f.TimeWindows {
		return nil
	}
	f.Versions = 1 + sim.rng.IntN(3)
	sim.model.families[f.Name] = f
	for c, versions := range sim.model.columns {
		if c.family == f.Name {
			sim.model.columns[c] = versions[:min(len(versions), f.Versions)]
		}
	}
	return sim.table.Alter(sim.Context(), func(schema *TableSchema) error {
		schema.Families[len(schema.Families)-1].Versions = f.Versions
		return nil
	})
}

func (sim *simulation) checkAndMutate() error {
	m := sim.mutation()
	check := Check{"plain", m.Changes[0].Qualifier, pickOne(sim.rng, Absent, Less), []byte("5")}
	versions := sim.model.visible(modelColumn{string(m.Row), check.Family, string(check.Qualifier), ""}, m.Authorizations, sim.now.Load())
	want := len(versions) == 0 && check.Is == Absent || len(versions) > 0 && check.Is == Less && versions[0].value < "5"
	if want {
		sim.model.mutate(m, sim.now.Load())
	}
	got, err := sim.table.CheckAndMutate(sim.Context(), check, m)
	if err == nil && got != want {
		sim.Fatalf("CheckAndMutate gave %v, want %v", got, want)
	}
	return err
}

// compactSomething merges the newest few pieces of some groups.
func (sim *simulation) compactSomething() error {
	budget := 6
	return sim.store.compactWhile(sim.Context(), false, func(g *pieceGroup) []*piece {
		if budget == 0 || sim.rng.IntN(4) > 0 {
			return nil
		}
		budget--
		return g.pieces[sim.rng.IntN(len(g.pieces)):]
	})
}

var everything = Selection{Versions: math.MaxInt, Authorizations: visibility.Authorizations{All: true}}

func (sim *simulation) scan(s Selection, ranges ...KeyRange) (cells []string) {
	scanner, err := sim.table.Scan(s, ranges...)
	sim.must(err)
	defer scanner.Close()
	for scanner.Next() {
		cells = append(cells, describe(scanner.Cell()))
	}
	sim.must(scanner.Err())
	return cells
}

func (sim *simulation) compare(what any, got, want []string) {
	sim.Helper()
	if !slices.Equal(got, want) {
		extra := slices.DeleteFunc(slices.Clone(got), func(s string) bool { return slices.Contains(want, s) })
		missing := slices.DeleteFunc(slices.Clone(want), func(s string) bool { return slices.Contains(got, s) })
		sim.Fatalf("%+v: got %d cells, want %d\nextra:\n%s\nmissing:\n%s",
			what, len(got), len(want), strings.Join(extra, "\n"), strings.Join(missing, "\n"))
	}
}

func (sim *simulation) checkAll() {
	sim.Helper()
	sim.compare("full scan", sim.scan(everything), sim.model.scan(everything, nil, sim.now.Load()))
}

func (sim *simulation) checkReads() {
	now := sim.now.Load()
	s := Selection{Times: pickOne(sim.rng, nil, nil, sim.span()), Versions: sim.rng.IntN(4), Reversed: sim.rng.IntN(3) == 0}
	s.Authorizations = pickOne(sim.rng, simReaders...)
	families := pickOne(sim.rng, []string{"plain", "expiring"}, []string{"plain", "mixed", "packed"})
	for range sim.rng.IntN(5) {
		s.Columns = append(s.Columns, sim.columns(families...))
	}
	var ranges []KeyRange
	for pair := range slices.Chunk(sim.bounds(sim.rng.IntN(5)), 2) {
		ranges = append(ranges, KeyRange{pair[0], append(pair, nil)[1]})
	}
	sim.compare(s, sim.scan(s, ranges...), sim.model.scan(s, ranges, now))

	row := sim.row()
	cells, err := sim.table.Get(row, s)
	sim.must(err)
	var got []string
	for _, c := range cells {
		got = append(got, describe(&c))
	}
	sim.compare("get", got, sim.model.scan(s, []KeyRange{Row(row)}, now))

	family, err := sim.table.Family("packed")
	sim.must(err)
	span := *sim.span()
	reader, err := family.NewColumnReader(span)
	sim.must(err)
	defer reader.Close()
	var run column.Run
	for range 4 {
		key := sim.trackKey()
		sim.must(reader.Read(key, &run))
		got = nil
		for i, t := range run.Times {
			got = append(got, fmt.Sprintf("%d=%x", t, AppendNumber(nil, run.At(i))))
		}
		sim.compare("track", got, sim.model.track("packed", key, span, now))
	}
}
