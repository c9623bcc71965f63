package trackfile

import (
	"encoding/binary"
	"math"

	"github.com/halitedb/halite/colstore/internal/trackfile/codec"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// A selection picks a track's times out of a shared column. It is pairs of
// varints: how many cells to pass over, and how many to take.

// appendSelection adds to dst the selection of times from all, which is a part
// of a column that begins at position first. It fails if all lacks some time.
func appendSelection(dst []byte, times, all []int64, first int) (_ []byte, ok bool) {
	for skip := first; len(times) > 0; skip = 0 {
		for ; len(all) > 0 && all[0] < times[0]; all = all[1:] {
			skip++
		}
		take := 0
		for take < min(len(all), len(times)) && all[take] == times[take] {
			take++
		}
		if take == 0 {
			return dst, false
		}
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(skip)), uint64(take))
		times, all = times[take:], all[take:]
	}
	return dst, true
}

// selection is the ranges that a track takes, in ascending order.
type selection []codec.Positions

// read replaces s with the selection in src, which is not empty.
func (s *selection) read(src []byte) error {
	*s = (*s)[:0]
	in := wire.NewDecoder(src)
	for end := 0; in.Len() > 0; {
		skip, take := in.Uvarint(), in.Uvarint()
		if max(skip, take) > math.MaxInt32 || uint64(end)+skip+take > math.MaxInt32 {
			return wire.ErrMalformed
		}
		end += int(skip + take)
		*s = append(*s, codec.Positions{First: end - int(take), End: end})
	}
	return in.Err()
}

func (s selection) hull() codec.Positions {
	return codec.Positions{First: s[0].First, End: s[len(s)-1].End}
}

// apply moves the selected times to the front of times, a part of the column
// that begins at position first. It returns their number, and how many selected
// times come before them.
func (s selection) apply(times []int64, first int) (kept, before int) {
	for _, r := range s {
		before += max(min(r.End, first)-r.First, 0)
		if from, end := max(r.First-first, 0), min(r.End-first, len(times)); from < end {
			kept += copy(times[kept:], times[from:end])
		}
	}
	return kept, before
}
