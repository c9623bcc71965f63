package filter

import (
	"slices"

	"github.com/halitedb/halite/colstore"
)

// keyBounds returns the rows that have to be read. n would reject any other by
// its key, and remember nothing of it.
func keyBounds(n node) keySet {
	switch n := n.(type) {
	case *keyTest:
		return n.bounds
	case *skip:
		return keyBounds(n.operand)
	case *or:
		return unionOf(n.operands, keyBounds)
	case *and:
		// A WHILE has to see the keys that later operands reject.
		return intersectionOf(n.operands, keyBounds, has[*while])
	}
	return allKeys
}

// qualifierBounds returns the qualifiers that have to be read. It holds for a
// filter without SKIP and WHILE, which take note of what is rejected.
func qualifierBounds(n node) keySet {
	switch n := n.(type) {
	case *qualifierTest:
		return n.bounds
	case *or:
		return unionOf(n.operands, qualifierBounds)
	case *and:
		return intersectionOf(n.operands, qualifierBounds, func(o node) bool { return countsAcrossRows(o) || has[*columnPage](o) })
	}
	return allKeys
}

func unionOf(operands []node, bounds func(node) keySet) keySet {
	var ranges []colstore.KeyRange
	for _, operand := range operands {
		ranges = append(ranges, bounds(operand)...)
	}
	return union(ranges...)
}

// intersectionOf takes in the operands up to and including the first that isLast.
func intersectionOf(operands []node, bounds func(node) keySet, isLast func(node) bool) keySet {
	set := allKeys
	for _, operand := range operands {
		if set = set.clip(bounds(operand)...); isLast(operand) {
			break
		}
	}
	return set
}

// maxQualifierRanges is how many ranges are worth seeking to. The store searches
// them one by one for each column.
const maxQualifierRanges = 32

// maxNarrowed bounds the columns that cutting those selected by several ranges may make.
const maxNarrowed = 4096

// narrowColumns returns the selected columns less some that the filter would
// reject, so that the store seeks past those. As in a selection, none means all.
func narrowColumns(root node, table *colstore.Table, selected []colstore.Columns) []colstore.Columns {
	bounds := qualifierBounds(root)
	if len(bounds) == 0 || len(bounds[0].Start)+len(bounds[0].End) == 0 || has[*skip](root) || has[*while](root) {
		return selected
	}
	if len(bounds) > maxQualifierRanges || len(bounds)*len(selected) > maxNarrowed {
		bounds = keySet{{Start: bounds[0].Start, End: bounds[len(bounds)-1].End}}
	}
	wide := slices.Clone(selected)
	if len(selected) == 0 {
		for _, family := range table.Schema().Families {
			wide = append(wide, colstore.Columns{Family: family.Name})
		}
	}
	var narrow []colstore.Columns
	for _, c := range wide {
		for _, part := range bounds.clip(colstore.KeyRange{Start: c.Start, End: c.End}) {
			narrow = append(narrow, colstore.Columns{Family: c.Family, Start: part.Start, End: part.End})
		}
	}
	if len(narrow) == 0 {
		return selected
	}
	return narrow
}

// columnSet is some columns, by family.
type columnSet map[string]keySet

func newColumnSet(columns []colstore.Columns) columnSet {
	set := columnSet{}
	for _, c := range columns {
		set[c.Family] = append(set[c.Family], colstore.KeyRange{Start: c.Start, End: c.End})
	}
	for family, ranges := range set {
		set[family] = union(ranges...)
	}
	return set
}
