package service

import (
	"iter"

	"github.com/halitedb/halite/colstore"
)

// maxBatchChanges is how many changes of a Mutate share one commit.
const maxBatchChanges = 10_000

// Commits cuts the mutations of a Mutate into the lists that a store commits at once,
// in order. A mutation that reads its row is alone. Any part of one of these lists is
// one commit too.
func Commits(mutations []*colstore.Mutation) iter.Seq[[]*colstore.Mutation] {
	return func(yield func([]*colstore.Mutation) bool) {
		for rest := mutations; len(rest) > 0; {
			n := 0
			for changes := 0; n < len(rest) && changes < maxBatchChanges && !rest[n].Reads(); n++ {
				changes += len(rest[n].Changes)
			}
			if n = max(n, 1); !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
