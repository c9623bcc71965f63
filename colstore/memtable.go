package colstore

import (
	"time"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/memstore"
)

// A memtable is flushed well before its memory limit once a flush would write
// files worth having: a few hundred cells in each track. That keeps the process
// small and a replay short, however much memory it may use.
const (
	minFlushSize       = 64 << 20
	flushBytesPerTrack = 384
	// Ordinary cells gain nothing by waiting, so they get a smaller share.
	minCellFlushSize = 32 << 20
	logToMemoryRatio = 8
	maxMemtableAge   = time.Hour

	namedTrackSize = 12
)

// memtable holds the writes of one log, for all families. Store.mu guards it
// until it is frozen.
type memtable struct {
	number               uint64 // of its log
	started              time.Time
	logBytes, logRecords int64
	lastSeq              uint64
	// clock is that of the last batch, which may have taken it before an earlier one did.
	clock, latestClock int64

	families []*familyMemory
	byFamily map[*Family]*familyMemory
	named    []namedTrack // by number in the log
	// trackCounts are the previous memtable's, to size this one's tables.
	trackCounts map[*Family]int

	flushed, flushFailed chan struct{}
	flushErr             error // the first, set before flushFailed is closed
}

type namedTrack struct {
	family uint32 // index in memtable.families
	slot   memstore.Slot
	region int32 // index in the table, once all of the track is known to lie in one
}

const unknownRegion = -1

// familyMemory is one family's part of a memtable.
type familyMemory struct {
	family  *Family // nil for all those that had ended before a replay
	index   uint32
	regions *tableLayout // whose load counters writes add to
	cells   *memstore.Cells
	tracks  *memstore.Tracks // nil unless the family is packed
	times   column.Span      // that its packing can express

	hasDeletes bool
}

func newMemtable(number, lastSeq uint64) *memtable {
	return &memtable{
		number: number, lastSeq: lastSeq, byFamily: map[*Family]*familyMemory{},
		trackCounts: map[*Family]int{}, flushed: make(chan struct{}), flushFailed: make(chan struct{}),
	}
}

// successor returns the empty memtable that follows m.
func (m *memtable) successor() *memtable {
	next := newMemtable(m.number+1, m.lastSeq)
	for _, f := range m.families {
		if f.tracks != nil {
			next.trackCounts[f.family] = f.tracks.Len()
		}
	}
	return next
}

func (m *memtable) of(family *Family, l *layout) *familyMemory {
	f := m.byFamily[family]
	if f != nil {
		return f
	}
	f = &familyMemory{family: family, index: uint32(len(m.families)), cells: memstore.NewCells()}
	m.families, m.byFamily[family] = append(m.families, f), f
	if family != nil {
		f.regions = l.tables[family.table]
		if p := family.packing; p != nil {
			f.tracks, f.times = memstore.NewTracks(p.trackKeyLen(), p.Yielding, m.trackCounts[family]), p.Times()
		}
	}
	return f
}

// follow points the load counting at a new layout.
func (m *memtable) follow(l *layout) {
	moved := false
	for _, f := range m.families {
		if l.has(f.family) {
			next := l.tables[f.family.table]
			moved = moved || f.tracks != nil && !next.hasRegionsOf(f.regions)
			f.regions = next
		}
	}
	if moved {
		for i := range m.named {
			m.named[i].region = unknownRegion
		}
	}
}

func (m *memtable) size() int64 {
	cells, packed, _ := m.sizes()
	return cells + packed
}

func (m *memtable) sizes() (cells, packed, tracks int64) {
	packed = int64(len(m.named)) * namedTrackSize
	for _, f := range m.families {
		cells += int64(f.cells.Size())
		if f.tracks != nil {
			packed, tracks = packed+int64(f.tracks.Size()), tracks+int64(f.tracks.Len())
		}
	}
	return cells, packed, tracks
}

func (m *memtable) isDueForFlush(limit int64) bool {
	cells, packed, tracks := m.sizes()
	target := min(limit, max(minFlushSize, tracks*flushBytesPerTrack))
	return cells+packed >= target || cells >= max(minCellFlushSize, target/4) || m.logBytes >= target*logToMemoryRatio
}

func (f *familyMemory) append(track *namedTrack, t int64, form column.Kind, word uint64) {
	if f.family == nil {
		return
	}
	taken := f.tracks.Append(track.slot, t, form, word)
	index := int(track.region)
	if index == unknownRegion {
		index = f.locate(track, t)
	}
	if load := f.regions.regions[index].load; load.count(taken) {
		load.sample(f.family.packing.AppendRowKey(nil, f.tracks.Key(track.slot), t))
	}
}

// locate finds the region of a track's cell, and remembers it if the whole
// track lies there.
func (f *familyMemory) locate(track *namedTrack, t int64) int {
	var buf [maxPackedRowKey]byte
	p, key := f.family.packing, f.tracks.Key(track.slot)
	index := f.regions.locate(p.AppendRowKey(buf[:0], key, t))
	if p.timesIn(key, f.regions.keys(index)).Covers(f.times) {
		track.region = int32(index)
	}
	return index
}

// put stores a cell in the track if it has the packed shape and no expression, and
// otherwise as an ordinary one. Of two unlabelled cells in one place, only the
// later stays in the track.
func (f *familyMemory) put(e *cell.Entry, at stamp, clock int64) {
	e.Kind, e.Time = cell.Put, at.time
	var buf [maxTrackKey]byte
	key, implied := f.packedTimes(buf[:0], e.Row, e.Qualifier, nil)
	if len(e.Qualifier) != qualifierSize || implied.IsEmpty() {
		if at.byClock {
			e.Time = clock
		}
		f.count(e.Row, f.cells.Add(e))
		return
	}
	if at.byClock {
		e.Time = implied.From
	}
	switch n, isNumber := ParseNumber(e.Value); {
	case e.Time != implied.From || len(e.Visibility) > 0:
		f.count(e.Row, f.cells.Add(e))
	case isNumber:
		form, word := memstore.Fold(n)
		f.count(e.Row, f.tracks.Append(f.tracks.Slot(key), e.Time, form, word))
	default:
		f.count(e.Row, f.cells.Add(e)+f.tracks.Delete(f.tracks.Slot(key), column.Span{From: e.Time, To: e.Time}))
	}
}

func (f *familyMemory) delete(row, start, end, expression []byte, times column.Span, seq uint64) {
	e := cell.Entry{Kind: cell.DeleteRange, Row: row, Qualifier: start, Value: end, Visibility: expression, From: times.From, Time: times.To, Seq: seq}
	if isSingle(start, end) {
		e.Kind, e.Value = cell.DeleteColumn, nil
	}
	taken := f.cells.Add(&e)
	f.hasDeletes = true
	var buf [maxTrackKey]byte
	if key, packed := f.packedTimes(buf[:0], row, start, end); packed.Overlaps(times) && len(expression) == 0 {
		taken += f.tracks.Delete(f.tracks.Slot(key), packed.Intersect(times))
	}
	f.count(row, taken)
}

// packedTimes returns a row's track, and the times of its packed columns in [start, end).
func (f *familyMemory) packedTimes(buf, row, start, end []byte) ([]byte, column.Span) {
	if f.tracks == nil {
		return nil, column.NoTime()
	}
	key, times := f.family.packing.SplitRowKey(buf, row)
	return key, columnTimes(times, start, end)
}

func (f *familyMemory) count(row []byte, taken int) {
	if f.regions == nil {
		return
	}
	if load := f.regions.regions[f.regions.locate(row)].load; load.count(taken) {
		load.sample(row)
	}
}

func (f *familyMemory) size() int64 {
	if f.tracks == nil {
		return int64(f.cells.Size())
	}
	return int64(f.cells.Size() + f.tracks.Size())
}
