package executor

// Groups is a partition of a plan's series.
type Groups struct {
	// Of holds the group of each series.
	Of []int32
	// First holds the first series of each group, and so has one element a group.
	First []int32
}

// GroupBy puts those of n series that have equal keys together, and numbers the
// groups in order of first appearance. appendKey's dst is always empty.
func GroupBy(n int, appendKey func(dst []byte, series int) []byte) *Groups {
	groups := &Groups{Of: make([]int32, n)}
	byKey := map[string]int32{}
	var key []byte
	for i := range n {
		key = appendKey(key[:0], i)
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

// Members returns the series of each group, in order.
func (g *Groups) Members() [][]int {
	members := make([][]int, len(g.First))
	for series, group := range g.Of {
		members[group] = append(members[group], series)
	}
	return members
}

// count returns the number of groups that n series form. g may be nil.
func (g *Groups) count(n int) int {
	if g == nil {
		return n
	}
	return len(g.First)
}

// of returns the group of a series. g may be nil.
func (g *Groups) of(series int) int {
	if g == nil {
		return series
	}
	return int(g.Of[series])
}
