package filter

import (
	"bytes"
	"cmp"
)

// verdict is a node's answer. Each rejects more than the one before, so OR is the
// least of its operands' verdicts.
type verdict uint8

const (
	keep verdict = iota
	dropCell
	// dropRow rejects what is left of the row, which the node need not be shown.
	dropRow
	// dropScan rejects what is left of the scan.
	dropScan
)

func keepIf(passes bool, otherwise verdict) verdict {
	if passes {
		return keep
	}
	return otherwise
}

// node is a filter or an operator. Its methods are the three rounds. A round is
// held only if the node answered keep in those before.
type node interface {
	// testKey starts a row.
	testKey(key []byte) verdict
	// lookAhead may read the row, as far and as often as it needs.
	lookAhead(r *row) verdict
	// testCell is shown selected cells, in order.
	testCell(c *cell) verdict
}

// keepAll is embedded for the rounds in which a node has no say.
type keepAll struct{}

func (keepAll) testKey([]byte) verdict { return keep }
func (keepAll) lookAhead(*row) verdict { return keep }
func (keepAll) testCell(*cell) verdict { return keep }

type keyTest struct {
	keepAll
	predicate
	reversed bool
}

func (n *keyTest) testKey(key []byte) verdict {
	if n.passes(key) {
		return keep
	}
	if n.bounds.isBehind(key, n.reversed) {
		return dropScan
	}
	return dropRow
}

type qualifierTest struct {
	keepAll
	predicate
}

func (n *qualifierTest) testCell(c *cell) verdict { return keepIf(n.passes(c.Qualifier), dropCell) }

type cellTest struct {
	keepAll
	passes func(*cell) bool
}

func (n *cellTest) testCell(c *cell) verdict { return keepIf(n.passes(c), dropCell) }

// valueForm is what is returned in place of a value. Filters always see the value.
type valueForm uint8

const (
	wholeValue valueForm = iota
	noValue
	lengthOfValue
)

type keyOnly struct {
	keepAll
	form valueForm
}

func (n *keyOnly) testCell(c *cell) verdict {
	c.form = max(c.form, n.form)
	return keep
}

// page keeps the first rows of which it is shown a cell.
type page struct {
	keepAll
	size    int64
	rows    *int64
	counted bool
}

func (n *page) testKey([]byte) verdict {
	n.counted = false
	return keepIf(*n.rows < n.size, dropScan)
}

func (n *page) testCell(*cell) verdict {
	if !n.counted {
		n.counted = true
		*n.rows++
	}
	return keep
}

// columnCounter counts the columns of a row that a node is shown.
type columnCounter struct{ columns, last int64 }

// count reports whether c starts a column.
func (n *columnCounter) count(c *cell) bool {
	if c.column == n.last {
		return false
	}
	n.columns, n.last = n.columns+1, c.column
	return true
}

// columnPage keeps one version each of a run of each row's columns.
type columnPage struct {
	keepAll
	limit, offset int64
	seen          columnCounter
}

func (n *columnPage) testKey([]byte) verdict {
	n.seen = columnCounter{}
	return keep
}

func (n *columnPage) testCell(c *cell) verdict {
	isFirst := n.seen.count(c)
	if n.seen.columns-n.offset > n.limit {
		return dropRow
	}
	return keepIf(isFirst && n.seen.columns > n.offset, dropCell)
}

// columnCount keeps a row's first columns, and nothing after a row that has more.
type columnCount struct {
	keepAll
	limit    int64
	wideRows *int64
	seen     columnCounter
}

func (n *columnCount) testKey([]byte) verdict {
	n.seen = columnCounter{}
	return keepIf(*n.wideRows == 0, dropScan)
}

func (n *columnCount) testCell(c *cell) verdict {
	if n.seen.count(c) && n.seen.columns > n.limit {
		*n.wideRows++
	}
	return keepIf(*n.wideRows == 0, dropScan)
}

type columnName struct {
	family    string
	qualifier []byte
}

func (n columnName) holds(c *cell) bool {
	return c.Family == n.family && bytes.Equal(c.Qualifier, n.qualifier)
}

// next reads on to the column's next version. It returns nil once past the column.
func (n columnName) next(r *row) *cell {
	for c := r.next(); c != nil; c = r.next() {
		if order := cmp.Or(cmp.Compare(c.Family, n.family), bytes.Compare(c.Qualifier, n.qualifier)); order == 0 {
			return c
		} else if order > 0 {
			break
		}
	}
	return nil
}

// singleColumn keeps the rows in which one column passes.
type singleColumn struct {
	keepAll
	column                             columnName
	test                               predicate
	dropIfMissing, latestOnly, exclude bool
}

func (n *singleColumn) lookAhead(r *row) verdict {
	r.rewind(true)
	c := n.column.next(r)
	if c == nil {
		return keepIf(!n.dropIfMissing, dropRow)
	}
	for !n.test.passes(c.Value) {
		if n.latestOnly {
			return dropRow
		}
		if c = n.column.next(r); c == nil {
			return dropRow
		}
	}
	return keep
}

func (n *singleColumn) testCell(c *cell) verdict {
	return keepIf(!n.exclude || !n.column.holds(c), dropCell)
}

// dependentColumn keeps the cells that share a timestamp with a passing version
// of one column.
type dependentColumn struct {
	keepAll
	column     columnName
	test       predicate
	exclude    bool
	timestamps map[int64]bool
}

func (n *dependentColumn) lookAhead(r *row) verdict {
	clear(n.timestamps)
	r.rewind(true)
	for c := n.column.next(r); c != nil; c = n.column.next(r) {
		if n.test.passes(c.Value) {
			n.timestamps[c.Timestamp] = true
		}
	}
	return keepIf(len(n.timestamps) > 0, dropRow)
}

func (n *dependentColumn) testCell(c *cell) verdict {
	return keepIf(n.timestamps[c.Timestamp] && (!n.exclude || !n.column.holds(c)), dropCell)
}
