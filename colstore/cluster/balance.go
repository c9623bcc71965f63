package cluster

import (
	"cmp"
	"slices"
)

// Balancing by a measure starts when a node is outside the outer band around the mean, and brings
// nodes into the inner band. A move that serves a later measure takes no node out of the inner
// band of an earlier one, so no measure undoes the work of another.
const (
	outerHigh, innerHigh = 1.2, 1.1
	outerLow, innerLow   = 0.7, 0.8
	// negligible is the part of the mean below which a unit does not count.
	negligible = 0.001
)

// measures are what is evened out, the most important first. Below its floor, a mean is noise.
var measures = []struct {
	of    func(Load) float64
	floor float64
}{
	{func(l Load) float64 { return l.WriteRate }, 20},
	{func(l Load) float64 { return float64(l.Bytes) }, 16 << 20},
	{func(Load) float64 { return 1 }, 0},
}

// scale is one measure of units and of the nodes that hold them.
type scale struct {
	units, nodes []float64
	mean         float64
}

// balance returns a node for each unit, given the one that has it now. Asked again about its own
// answer, or about loads that differ a little, it moves nothing.
func balance(loads []Load, homes []int, nodes int) []int {
	homes = slices.Clone(homes)
	var scales []scale
	for _, measure := range measures {
		s := scale{units: make([]float64, len(loads)), nodes: make([]float64, nodes)}
		for u, load := range loads {
			s.units[u] = measure.of(load)
			s.nodes[homes[u]] += s.units[u]
			s.mean += s.units[u] / float64(nodes)
		}
		if s.mean > measure.floor {
			scales = append(scales, s)
		}
	}
	// A move by one measure can make room for a move by another.
	for range homes {
		moved := false
		for i, s := range scales {
			moved = s.isUneven() && level(scales, i, homes) || moved
		}
		if !moved {
			break
		}
	}
	return homes
}

func (s scale) isUneven() bool {
	return slices.Max(s.nodes) > outerHigh*s.mean || slices.Min(s.nodes) < outerLow*s.mean
}

// level makes the moves that scales[by] gains from, and reports whether there were any.
func level(scales []scale, by int, homes []int) (moved bool) {
	for range homes {
		u, to, ok := bestMove(scales[by], scales[:by], homes)
		if !ok {
			break
		}
		for _, s := range scales {
			s.nodes[homes[u]] -= s.units[u]
			s.nodes[to] += s.units[u]
		}
		homes[u], moved = to, true
	}
	return moved
}

// bestMove finds, for the lightest node that can take one, the unit that narrows a gap the most.
func bestMove(s scale, earlier []scale, homes []int) (unit, to int, ok bool) {
	lightest := make([]int, len(s.nodes))
	for i := range lightest {
		lightest[i] = i
	}
	slices.SortStableFunc(lightest, func(a, b int) int { return cmp.Compare(s.nodes[a], s.nodes[b]) })
	for _, to := range lightest {
		best := 0.0
		for u, from := range homes {
			size, gap := s.units[u], s.nodes[from]-s.nodes[to]
			if s.nodes[from] <= innerHigh*s.mean && s.nodes[to] >= innerLow*s.mean {
				continue
			}
			// The gap must be clearly wider than the unit, or noise would send it back.
			if size < negligible*s.mean || gap-size < max(size/2, (innerHigh-1)*s.mean) {
				continue
			}
			upsets := func(e scale) bool { return e.isUpset(u, from, to) }
			if gain := size * (gap - size); gain > best && !slices.ContainsFunc(earlier, upsets) {
				unit, best = u, gain
			}
		}
		if best > 0 {
			return unit, to, true
		}
	}
	return 0, 0, false
}

func (s scale) isUpset(unit, from, to int) bool {
	size := s.units[unit]
	return size >= negligible*s.mean && (s.nodes[to]+size > innerHigh*s.mean || s.nodes[from]-size < innerLow*s.mean)
}
