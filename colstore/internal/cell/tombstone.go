package cell

import (
	"cmp"
	"slices"
)

// tombstone hides the timestamps from..to of what was written before seq.
type tombstone struct {
	from, to int64
	seq      uint64
}

func tombstoneOf(e *Entry) tombstone { return tombstone{e.From, e.Time, e.Seq} }

func (t *tombstone) covers(from, to int64) bool { return t.from <= from && to <= t.to }

// reach is the columns from start up to end, or all if that is empty, of one expression.
type reach struct{ start, end, visibility string }

type rangeTombstone struct {
	reach
	tombstone
}

// rowRanges holds the range tombstones of one row. It sweeps them along with the row's
// columns, so that each column costs only those that reach it.
type rowRanges struct {
	all  []rangeTombstone // sorted by start once the columns begin
	last map[reach]tombstone
	// open is those of all[:met] that the columns have not left behind.
	open []rangeTombstone
	met  int
}

func (r *rowRanges) reset() {
	for i := range r.all {
		delete(r.last, r.all[i].reach)
	}
	r.all, r.open, r.met = r.all[:0], r.open[:0], 0
}

// add puts e in force, unless the last one of the same reach already does its work, as
// it does in a row that is deleted again and again.
func (r *rowRanges) add(e *Entry) bool {
	t := tombstoneOf(e)
	last, ok := r.last[reach{string(e.Qualifier), string(e.Value), string(e.Visibility)}]
	if ok && last.seq >= t.seq && last.covers(t.from, t.to) {
		return false
	}
	if r.last == nil {
		r.last = map[reach]tombstone{}
	}
	kept := rangeTombstone{reach{string(e.Qualifier), string(e.Value), string(e.Visibility)}, t}
	r.all, r.last[kept.reach] = append(r.all, kept), t
	return true
}

// beginColumns must follow the row's last add.
func (r *rowRanges) beginColumns() {
	slices.SortFunc(r.all, func(a, b rangeTombstone) int { return cmp.Compare(a.start, b.start) })
}

// reaching returns those that reach a column. Qualifiers must ascend.
func (r *rowRanges) reaching(qualifier []byte) []rangeTombstone {
	for ; r.met < len(r.all) && r.all[r.met].start <= string(qualifier); r.met++ {
		r.open = append(r.open, r.all[r.met])
	}
	r.open = slices.DeleteFunc(r.open, func(t rangeTombstone) bool { return t.end != "" && t.end <= string(qualifier) })
	return r.open
}
