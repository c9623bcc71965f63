package trackfile

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackfile/codec"
)

// An anchor is a few consecutive times, by which a track finds a column that has
// them all. Anchors begin at the same times in both: the first in each period.
const (
	anchorLen        = 4
	anchorPeriodBits = 19 // about nine minutes
	maxAnchors       = 1 << 20
	anchorTries      = 4
)

// timeSharer codes times. All series of a scrape target have the target's times,
// or a selection of them if they start late, end early or have holes.
type timeSharer struct {
	dictionaryBuilder
	base     int64
	uses     []uint32 // by entry
	byAnchor map[uint64]entryID
	encoder  codec.Encoder
	decoder  codec.Decoder
	own      []byte

	decodedID entryID
	decoded   []int64 // all times of decodedID
	candidate []int64
}

// popularUses is the number of tracks from which an entry is stored for speed.
// That costs each of their samples a 64th of a byte at most.
const popularUses = 64

// stored returns an entry as it goes into the file. It lasts until the next call.
func (s *timeSharer) stored(id entryID) []byte {
	if s.uses[id-1] < popularUses {
		return s.column(id)
	}
	s.candidate, _ = s.read(s.candidate[:0], id, column.AllTime())
	s.own = s.encoder.AppendTimes(s.own[:0], s.candidate, s.base, codec.Fast)
	return s.own
}

// encode returns a part that lasts until the next call. It fails unless times
// ascend strictly.
func (s *timeSharer) encode(times []int64) (p part, ok bool) {
	if p, ok = s.find(times); p.entry != noEntry {
		s.uses[p.entry-1]++
	}
	return p, ok
}

func (s *timeSharer) find(times []int64) (_ part, ok bool) {
	if s.decodedID != noEntry && slices.Equal(s.decoded, times) {
		return part{entry: s.decodedID}, true
	}
	hash := hashTimes(times)
	if id, ok := s.byHash[hash]; ok {
		s.decoded, _ = s.read(s.decoded[:0], id, column.AllTime())
		if s.decodedID = id; slices.Equal(s.decoded, times) {
			return part{entry: id}, true
		}
	}
	for i := 1; i < len(times); i++ {
		if times[i] <= times[i-1] {
			return part{}, false
		}
	}
	return s.encodeNew(times, hash), true
}

// encodeNew codes times that are not an entry.
func (s *timeSharer) encodeNew(times []int64, hash uint64) part {
	regular := codec.IsRegular(times)
	id, size := noEntry, 0
	if !regular {
		id, size = s.findSuperset(times)
	}
	if id == noEntry {
		s.own = s.encoder.AppendTimes(s.own[:0], times, s.base, codec.Small)
		size = len(s.own)
	}
	if !s.isWorthAdding(hash, size, len(s.own)) {
		return part{id, s.own}
	}
	if id != noEntry {
		s.own = s.encoder.AppendTimes(s.own[:0], times, s.base, codec.Small)
	}
	id, s.uses = s.add(hash, s.own), append(s.uses, 0)
	if !regular {
		s.addAnchors(id, times)
	}
	return part{entry: id}
}

// read adds an entry's times within the span to dst, and returns the first's position.
func (s *timeSharer) read(dst []int64, id entryID, within column.Span) ([]int64, int) {
	dst, first, _ := s.decoder.ReadTimes(dst, s.column(id), s.base, within, codec.AllPositions()) // our own bytes
	return dst, first
}

func (s *timeSharer) addAnchors(id entryID, times []int64) {
	for anchor := range anchors(times) {
		// The longer column is the likelier to have all of a track's times.
		old, taken := s.byAnchor[anchor]
		if taken && len(s.column(old)) < len(s.column(id)) || !taken && len(s.byAnchor) < maxAnchors {
			s.byAnchor[anchor] = id
		}
	}
}

// findSuperset looks for an entry that has all of times, and leaves their
// selection in s.own. It also estimates the size of a column of their own.
func (s *timeSharer) findSuperset(times []int64) (id entryID, size int) {
	if len(s.byAnchor) == 0 {
		return noEntry, 0
	}
	tried := make([]entryID, 0, anchorTries)
	for anchor := range anchors(times) {
		if id = s.byAnchor[anchor]; id == noEntry || slices.Contains(tried, id) {
			continue
		}
		var first int
		var found bool
		s.candidate, first = s.read(s.candidate[:0], id, column.Span{From: times[0], To: times[len(times)-1]})
		// A selection with many holes is larger than a column of its own.
		size = timeChunkOverhead + len(times)/4
		if s.own, found = appendSelection(s.own[:0], times, s.candidate, first); found && len(s.own) < size {
			return id, size
		}
		if tried = append(tried, id); len(tried) == anchorTries {
			break
		}
	}
	return noEntry, 0
}

// timeChunkOverhead is about the least that a column of irregular times takes.
const timeChunkOverhead = 16

// anchors yields the hash of each anchor in times, and of their start and end.
func anchors(times []int64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		last := len(times) - anchorLen
		for i := 0; i <= last; i++ {
			isAnchor := i == 0 || i == last || times[i]>>anchorPeriodBits != times[i-1]>>anchorPeriodBits
			if isAnchor && !yield(hashTimes(times[i:i+anchorLen])) {
				return
			}
		}
	}
}

func hashTimes(times []int64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash := uint64(len(times))
	for _, t := range times {
		hash = bits.RotateLeft64(hash, 23) + uint64(t)*odd
	}
	return hash
}
