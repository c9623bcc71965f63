package executor

import (
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/tsdb"
)

// Groups is a partition of a plan's series.
type Groups struct {
	// Of holds the group of each series.
	Of []int32
	// First holds the first series of each group, and so has one element a group.
	First []int32
}

// GroupBy puts series with equal keys together, and numbers the groups in order
// of first appearance. appendKey adds the key of a label set to dst.
func GroupBy(series []tsdb.Series, appendKey func(dst []byte, ls labels.Labels) []byte) *Groups {
	groups := &Groups{Of: make([]int32, len(series))}
	byKey := map[string]int32{}
	var key []byte
	for i := range series {
		key = appendKey(key[:0], series[i].Labels)
		group, known := byKey[string(key)]
		if !known {
			group = int32(len(groups.First))
			byKey[string(key)] = group
			groups.First = append(groups.First, int32(i))
		}
		groups.Of[i] = group
	}
	return groups
}
