package service

import (
	"iter"

	"github.com/halitedb/halite/colstore"
)

// The changes of a Mutate share one commit until they reach either of these. Each change
// takes its mutation's row key and expression with it.
const (
	maxBatchChanges  = 10_000
	maxBatchRepeated = 4 << 20
)

// Commits cuts the mutations of a Mutate into the lists that a store commits at once,
// in order. A mutation that reads its row is alone. Any part of one of these lists is
// one commit too.
func Commits(mutations []*colstore.Mutation) iter.Seq[[]*colstore.Mutation] {
	return func(yield func([]*colstore.Mutation) bool) {
		for rest := mutations; len(rest) > 0; {
			n := 0
			for changes, repeated := 0, 0; n < len(rest) && changes < maxBatchChanges && repeated < maxBatchRepeated && !rest[n].Reads(); n++ {
				changes += len(rest[n].Changes)
				repeated += len(rest[n].Changes) * (len(rest[n].Row) + len(rest[n].Visibility))
			}
			if n = max(n, 1); !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
