package promengine

import (
	"math"
	"sort"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
)

// topK evaluates topk or bottomk, and overwrites the rows of its input.
func (ev *evaluation) topK(node *parser.AggregateExpr, by projection, in *vector) (*vector, error) {
	k, ok := constant(node.Param)
	if usable := ok && 1 <= k && k <= math.MaxInt32; !usable {
		return nil, errDeclined
	}
	if err := ev.collect(in); err != nil {
		return nil, err
	}
	sign := 1.0
	if node.Op == parser.BOTTOMK {
		sign = -1
	}
	out := &vector{grid: in.grid, dropsName: in.dropsName}
	rankings := make([]ranking, in.grid.Len) // of one group at a time
	for _, members := range by.group(in.labels).Members() {
		for _, series := range members {
			row := in.rows[series]
			for i, v := range row.Values {
				if !window.IsAbsent(v) {
					rankings[row.First+i].offer(int(k), contender{v * sign, series})
				}
			}
			fill(row.Values, window.Absent())
		}
		if in.grid.Len == 1 {
			// An instant query lists the best first.
			sort.Sort(sort.Reverse(rankings[0]))
			members = members[:0]
			for _, winner := range rankings[0] {
				members = append(members, winner.series)
			}
		}
		first, end := in.extent(members)
		for step := first; step < end; step++ {
			for _, winner := range rankings[step] {
				row := in.rows[winner.series]
				row.Values[step-row.First] = winner.value * sign
			}
			rankings[step] = rankings[step][:0]
		}
		for _, series := range members {
			out.add(in.labels[series], in.rows[series])
		}
	}
	return out, nil
}

type contender struct {
	value  float64
	series int
}

// ranking is a heap of the greatest values at one step, with the least, or a
// NaN, on top. It sifts as container/heap does, so that ties fall as they do in
// Prometheus's engine, but without a call for each comparison.
type ranking []contender

func (r ranking) Len() int           { return len(r) }
func (r ranking) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r ranking) Less(i, j int) bool { return r[i].value < r[j].value || math.IsNaN(r[i].value) }

func (r *ranking) offer(k int, c contender) {
	if len(*r) < k || !(c.value <= (*r)[0].value) {
		r.admit(k, c)
	}
}

func (r *ranking) admit(k int, c contender) {
	if len(*r) < k {
		*r = append(*r, c)
		for i := len(*r) - 1; i > 0 && r.Less(i, (i-1)/2); i = (i - 1) / 2 {
			r.Swap(i, (i-1)/2)
		}
		return
	}
	if math.IsNaN(c.value) {
		return
	}
	heap := *r
	heap[0] = c
	for i, child := 0, 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap.Less(child+1, child) {
			child++
		}
		if !heap.Less(child, i) {
			break
		}
		heap.Swap(i, child)
	}
}
