package column

import (
	"math"
	"slices"
)

// Run is a sequence of packed cells as parallel columns. Its buffers are meant
// to be reused from one read to the next.
type Run struct {
	Times []int64
	// Values holds each cell's bits. Only where the kind is Float is the
	// element the cell's value; see ToFloats.
	Values []float64
	// Kinds is empty if every cell is a Float, and otherwise as long as Times.
	Kinds []Kind
}

// Len returns the number of cells.
func (r *Run) Len() int { return len(r.Times) }

// Reset empties r and keeps its buffers.
func (r *Run) Reset() { r.Truncate(0) }

// Truncate keeps the first n cells.
func (r *Run) Truncate(n int) {
	r.Times, r.Values, r.Kinds = r.Times[:n], r.Values[:n], r.Kinds[:min(n, len(r.Kinds))]
}

// Kind returns the kind of cell i.
func (r *Run) Kind(i int) Kind {
	if len(r.Kinds) == 0 {
		return Float
	}
	return r.Kinds[i]
}

// At returns the value of cell i.
func (r *Run) At(i int) Number { return Number{r.Kind(i), math.Float64bits(r.Values[i])} }

// Append adds one cell.
func (r *Run) Append(t int64, n Number) {
	r.Times = append(r.Times, t)
	r.Values = append(r.Values, math.Float64frombits(n.Bits))
	r.MarkKind(n.Kind, 1)
}

// Extend adds n cells and returns their columns for the caller to fill. A call
// of MarkKind for the same cells must follow.
func (r *Run) Extend(n int) (times []int64, values []float64) {
	old := len(r.Times)
	r.Times = slices.Grow(r.Times, n)[:old+n]
	r.Values = slices.Grow(r.Values, n)[:old+n]
	return r.Times[old:], r.Values[old:]
}

// MarkKind records that the n cells just added are of kind k.
func (r *Run) MarkKind(k Kind, n int) {
	if k != Float || len(r.Kinds) > 0 {
		r.fillKinds(k, n)
	}
}

func (r *Run) fillKinds(k Kind, n int) {
	known, total := len(r.Kinds), len(r.Times)
	r.Kinds = slices.Grow(r.Kinds, total-known)[:total]
	clear(r.Kinds[known : total-n])
	if added := r.Kinds[total-n:]; n > 0 {
		added[0] = k
		for filled := 1; filled < n; filled *= 2 {
			copy(added[filled:], added[:filled])
		}
	}
}

// Slice returns cells i to j, j excluded, sharing r's buffers.
func (r *Run) Slice(i, j int) Run {
	part := Run{Times: r.Times[i:j], Values: r.Values[i:j]}
	if len(r.Kinds) > 0 {
		part.Kinds = r.Kinds[i:j]
	}
	return part
}

// Search returns the index range of the cells within s. Times must ascend.
func (r *Run) Search(s Span) (first, end int) {
	first, _ = slices.BinarySearch(r.Times, s.From)
	end, found := slices.BinarySearch(r.Times, s.To)
	if found {
		end++
	}
	return first, max(first, end)
}

// Remove deletes cells i to j, j excluded.
func (r *Run) Remove(i, j int) {
	if i == j {
		return
	}
	r.Times = append(r.Times[:i], r.Times[j:]...)
	r.Values = append(r.Values[:i], r.Values[j:]...)
	if len(r.Kinds) > 0 {
		r.Kinds = append(r.Kinds[:i], r.Kinds[j:]...)
	}
}

// ToFloats turns every Int cell into the nearest Float. Afterwards Kinds is
// empty unless some cell is Empty.
func (r *Run) ToFloats() {
	allFloat := true
	for i, k := range r.Kinds {
		switch k {
		case Int:
			r.Values[i], r.Kinds[i] = float64(int64(math.Float64bits(r.Values[i]))), Float
		case Empty:
			allFloat = false
		}
	}
	if allFloat {
		r.Kinds = r.Kinds[:0]
	}
}
