package filter

import "slices"

type and struct {
	operands []node
	// Operands after this one cannot skip the rest of a row, since it would carry
	// what it saw there into later rows.
	firstWithMemory int
}

func newAnd(operands []node) node {
	n := &and{operands, slices.IndexFunc(operands, func(o node) bool { return has[*while](o) || countsAcrossRows(o) })}
	if n.firstWithMemory < 0 {
		n.firstWithMemory = len(operands)
	}
	return n
}

// first returns the first rejection, and whose it is.
func (n *and) first(ask func(node) verdict) (verdict, int) {
	for i, operand := range n.operands {
		if v := ask(operand); v != keep {
			return v, i
		}
	}
	return keep, 0
}

func (n *and) testKey(key []byte) verdict {
	v, _ := n.first(func(o node) verdict { return o.testKey(key) })
	return v
}

func (n *and) lookAhead(r *row) verdict {
	v, _ := n.first(func(o node) verdict { return o.lookAhead(r) })
	return v
}

func (n *and) testCell(c *cell) verdict {
	v, i := n.first(func(o node) verdict { return o.testCell(c) })
	if v == dropRow && i > n.firstWithMemory {
		return dropCell
	}
	return v
}

// or shows everything to each operand that has not rejected the row.
type or struct {
	operands []node
	verdicts []verdict // the last of each
}

func newOr(operands []node) node { return &or{operands, make([]verdict, len(operands))} }

func (n *or) least(ask func(node) verdict) verdict {
	for i, operand := range n.operands {
		if n.verdicts[i] < dropRow {
			n.verdicts[i] = ask(operand)
		}
	}
	return slices.Min(n.verdicts)
}

func (n *or) testKey(key []byte) verdict {
	clear(n.verdicts)
	return n.least(func(o node) verdict { return o.testKey(key) })
}

func (n *or) lookAhead(r *row) verdict {
	return n.least(func(o node) verdict { return o.lookAhead(r) })
}

func (n *or) testCell(c *cell) verdict {
	return n.least(func(o node) verdict {
		before := c.form
		v := o.testCell(c)
		if v != keep {
			c.form = before
		}
		return v
	})
}

// skip keeps the rows in which its operand rejects no cell. The operand is shown
// the cells while skip looks ahead, and not again.
type skip struct {
	operand node
	form    valueForm
}

func (n *skip) testKey(key []byte) verdict { return n.operand.testKey(key) }

func (n *skip) lookAhead(r *row) verdict {
	if v := n.operand.lookAhead(r); v != keep {
		return v
	}
	n.form = wholeValue
	r.rewind(true)
	for c := r.nextSelected(); c != nil; c = r.nextSelected() {
		if v := n.operand.testCell(c); v != keep {
			return max(v, dropRow)
		}
		n.form = max(n.form, c.form)
	}
	return keep
}

func (n *skip) testCell(c *cell) verdict {
	c.form = max(c.form, n.form)
	return keep
}

// while keeps all that comes before its operand's first rejection.
type while struct {
	operand    node
	rejections *int64
}

func (n *while) ask(round func() verdict) verdict {
	if *n.rejections == 0 && round() != keep {
		*n.rejections++
	}
	return keepIf(*n.rejections == 0, dropScan)
}

func (n *while) testKey(key []byte) verdict {
	return n.ask(func() verdict { return n.operand.testKey(key) })
}

func (n *while) lookAhead(r *row) verdict {
	return n.ask(func() verdict { return n.operand.lookAhead(r) })
}

func (n *while) testCell(c *cell) verdict {
	return n.ask(func() verdict { return n.operand.testCell(c) })
}

// has reports whether n, or any node under it, is a T.
func has[T node](n node) bool {
	if _, is := n.(T); is {
		return true
	}
	switch n := n.(type) {
	case *and:
		return slices.ContainsFunc(n.operands, has[T])
	case *or:
		return slices.ContainsFunc(n.operands, has[T])
	case *skip:
		return has[T](n.operand)
	case *while:
		return has[T](n.operand)
	}
	return false
}

func countsAcrossRows(n node) bool { return has[*page](n) || has[*columnCount](n) }
