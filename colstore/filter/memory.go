package filter

import (
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// Memory is all that a filter keeps from row to row. With it, one scan can carry on
// from another, in any process, and the two give the answer of one.
type Memory []int64

// Memory returns what the filter remembered before the present row or, once the scan
// has ended, after the last.
func (s *Scanner) Memory() Memory {
	if s.verdict == dropScan {
		s.noteMemory()
	}
	return slices.Clone(s.beforeRow)
}

func (s *Scanner) noteMemory() {
	s.beforeRow = s.beforeRow[:0]
	for _, counter := range s.counters {
		s.beforeRow = append(s.beforeRow, *counter)
	}
}

// Recall gives the filter, before the first Next, the Memory of a scan with the same
// one. Nil is that of no rows.
func (s *Scanner) Recall(memory Memory) error {
	if len(memory) > 0 && len(memory) != len(s.counters) {
		return fmt.Errorf("%w: the memory is that of another filter", colstore.ErrInvalid)
	}
	for i, count := range memory {
		*s.counters[i] = count
	}
	return nil
}

// Stopped reports whether the filter or the limit has ended the scan, so that no row
// beyond its ranges would be returned either.
func (s *Scanner) Stopped() bool { return s.verdict == dropScan && !s.exhausted }
