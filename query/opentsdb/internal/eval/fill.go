package eval

import (
	"cmp"
	"context"
	"math"

	"github.com/halitedb/halite/tsdb"
)

// checkFill refuses, before any bucket is made, a fill that is sure to exceed
// the budget: it gives every member of a group a value in every bucket.
func (e *evaluation) checkFill(ctx context.Context) error {
	w := &e.window
	if !w.filled {
		return nil
	}
	buckets := w.grid.bucket(w.output.To) - w.grid.bucket(w.output.From) // less the one that a rate may lack
	room, refusal := int64(math.MaxInt64), e.budget.allowPoints(buckets) // room is in members of a group
	if refusal != nil {
		room = 0
	} else if buckets > 0 && e.query.Aggregator.holdsValues() {
		room = e.budget.maxWorking()/(valueBytes*buckets) + 1 // the last member is never charged
	}

	// The index also lists series that only come near the window, so count the members.
	var suspects []tsdb.Series
	var groupOf []int32
	for series, group := range e.groups.Of {
		if int64(e.sizes[group]) > room {
			suspects, groupOf = append(suspects, e.series[series]), append(groupOf, group)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	reader, err := e.db.NewReader(w.members)
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.Expect(ctx, suspects, tsdb.ReadSamples)
	k, members := newKernel(&pass{evaluation: e}), map[int32]int64{}
	defer k.Close()
	for i, group := range groupOf {
		if err := cmp.Or(ctx.Err(), reader.Read(&suspects[i], &k.before)); err != nil {
			return err
		}
		if k.keepPoints(&k.before.Run); k.before.Len() > 0 {
			members[group]++
		}
		if members[group] > room {
			return cmp.Or(refusal, e.budget.errWorking())
		}
	}
	return nil
}
