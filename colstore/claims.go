package colstore

import (
	"cmp"

	"github.com/halitedb/halite/colstore/column"
)

// claims are what a batch of a shared store must own, besides the tracks of its appends.
type claims struct {
	keys   []byte
	claims []claim
	// epoch, if not zero, is that of the row when the batch began to read it.
	epoch uint64
}

// claim is a row or, if times is not empty, those of a track. Its key ends at keys[end].
type claim struct {
	family *Family
	end    int
	times  column.Span
}

func (c *claims) add(f *Family, key []byte, times column.Span) {
	c.keys = append(c.keys, key...)
	c.claims = append(c.claims, claim{f, len(c.keys), times})
}

func (c *claims) emptied() claims { return claims{keys: c.keys[:0], claims: c.claims[:0]} }

// refuseForeign answers a batch that the run may not log. A hand-over refuses its keys,
// and then takes logMu, so the answer holds until the batch is applied.
func (s *Store) refuseForeign(b *Batch) (refused bool) {
	l, err := s.currentLayout(), s.shared.checkAlive()
	for _, f := range b.families {
		err = cmp.Or(err, l.checkWritable(f))
	}
	if err == nil && (!l.grants(&b.claims) || !s.ownsAppends(l, b.appends)) {
		err = ErrNotOwner
	}
	if err != nil {
		b.done <- err
	}
	return err != nil
}

func (l *layout) grants(c *claims) bool {
	start := 0
	for _, claim := range c.claims {
		table, key := claim.family.table, c.keys[start:claim.end]
		if start = claim.end; !claim.times.IsEmpty() {
			if !l.access[table].writableTimes(claim.family.packing, key, claim.times.From).Covers(claim.times) {
				return false
			}
			continue
		}
		if _, ok := l.access[table].writableAround(key); !ok {
			return false
		}
		if t := l.tables[table]; c.epoch != 0 && t.regions[t.locate(key)].Epoch != c.epoch {
			return false
		}
	}
	return true
}

// ownsAppends checks a track only until the log has named it. That will not do, for the
// rest of a log, once a hand-over has begun or a track has two owners.
func (s *Store) ownsAppends(l *layout, cells []appended) bool {
	var f *Family
	var a *access
	for i := range cells {
		h, t := cells[i].handle, cells[i].time
		if h.log == s.namer.log && !s.shared.checksEveryCell {
			continue
		}
		if f == nil || f.id != h.familyID() {
			f = l.families[h.familyID()]
			a = l.access[f.table]
		}
		times := a.writableTimes(f.packing, h.Key(), t)
		if !times.Contains(t) {
			return false
		}
		if !times.Covers(f.packing.Times()) {
			s.shared.checksEveryCell = true
		}
	}
	return true
}
