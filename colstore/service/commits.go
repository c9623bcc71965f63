package service

import (
	"iter"

	"github.com/halitedb/halite/colstore"
)

// The changes of a Mutate share one commit until they reach either of these.
const (
	maxBatchChanges  = 10_000
	maxBatchRepeated = 4 << 20 // bytes, by Mutation.Repeated
)

// Commits cuts the mutations of a Mutate, on a table of so many families, into the lists
// that a store commits at once, in order. A mutation that reads its row is alone. Any
// part of one of these lists is one commit too.
func Commits(mutations []*colstore.Mutation, families int) iter.Seq[[]*colstore.Mutation] {
	return func(yield func([]*colstore.Mutation) bool) {
		for rest := mutations; len(rest) > 0; {
			n := 0
			for changes, repeated := 0, 0; n < len(rest) && changes < maxBatchChanges && repeated < maxBatchRepeated && !rest[n].Reads(); n++ {
				changes += len(rest[n].Changes)
				repeated += rest[n].Repeated(families)
			}
			if n = max(n, 1); !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
