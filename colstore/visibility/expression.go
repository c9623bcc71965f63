// Package visibility has the expressions that say who may read a cell: labels
// joined by &, |, ! and parentheses, as in (hr|audit)&!intern.
//
// Invariants:
//   - Spellings that differ only in spaces, quotes, needless parentheses, double
//     negation, or the order or repetition of operands have one canonical form.
//     It parses to itself, and is no longer than any of them.
//   - Narrowing a reader's authorizations never shows it more.
package visibility

import (
	"slices"
	"strings"
)

// Expression is a parsed expression. It never changes.
type Expression struct {
	op       operator
	label    string
	operands []*Expression // sorted by text, and distinct
	text     string
}

type operator byte

const (
	isLabel operator = 0
	and     operator = '&'
	or      operator = '|'
	not     operator = '!'
)

func newLabel(label string) *Expression { return &Expression{label: label, text: quote(label)} }

func negate(e *Expression) *Expression {
	if e.op == not {
		return e.operands[0]
	}
	return &Expression{op: not, operands: []*Expression{e}, text: "!" + e.asOperand()}
}

func join(op operator, operands []*Expression) *Expression {
	var flat []*Expression
	for _, e := range operands {
		if e.op == op {
			flat = append(flat, e.operands...)
		} else {
			flat = append(flat, e)
		}
	}
	slices.SortFunc(flat, func(a, b *Expression) int { return strings.Compare(a.text, b.text) })
	if flat = slices.CompactFunc(flat, func(a, b *Expression) bool { return a.text == b.text }); len(flat) == 1 {
		return flat[0]
	}
	texts := make([]string, len(flat))
	for i, e := range flat {
		texts[i] = e.asOperand()
	}
	return &Expression{op: op, operands: flat, text: strings.Join(texts, string(rune(op)))}
}

func (e *Expression) asOperand() string {
	if e.op == and || e.op == or {
		return "(" + e.text + ")"
	}
	return e.text
}

// String returns the canonical form.
func (e *Expression) String() string { return e.text }

// Labels returns the labels that e uses, unquoted, sorted and distinct.
func (e *Expression) Labels() []string {
	labels := e.appendLabels(nil)
	slices.Sort(labels)
	return slices.Compact(labels)
}

func (e *Expression) appendLabels(dst []string) []string {
	if e.op == isLabel {
		return append(dst, e.label)
	}
	for _, operand := range e.operands {
		dst = operand.appendLabels(dst)
	}
	return dst
}

// Admits reports whether a reader may see a cell that has this expression.
func (e *Expression) Admits(reader Authorizations) bool { return reader.All || e.holds(&reader, false) }

// holds evaluates e. negated says that it lies under an odd number of negations.
func (e *Expression) holds(reader *Authorizations, negated bool) bool {
	switch e.op {
	case isLabel:
		return slices.Contains(reader.Labels, e.label) || negated && slices.Contains(reader.SetAside, e.label)
	case not:
		return !e.operands[0].holds(reader, !negated)
	case and:
		return !slices.ContainsFunc(e.operands, func(o *Expression) bool { return !o.holds(reader, negated) })
	}
	return slices.ContainsFunc(e.operands, func(o *Expression) bool { return o.holds(reader, negated) })
}

// Authorizations are the labels that a reader holds. The zero value holds none.
type Authorizations struct {
	// All admits the reader to every cell, whatever its expression.
	All    bool
	Labels []string
	// SetAside are held but not in use: they fail !x, and do not satisfy x.
	SetAside []string
}

// Narrow keeps in use only those of a's labels that are requested. A reader with
// All becomes one that holds just the requested labels.
func (a Authorizations) Narrow(requested []string) Authorizations {
	if a.All {
		return Authorizations{Labels: slices.Clone(requested)}
	}
	narrowed := Authorizations{SetAside: slices.Clone(a.SetAside)}
	for _, label := range a.Labels {
		if slices.Contains(requested, label) {
			narrowed.Labels = append(narrowed.Labels, label)
		} else {
			narrowed.SetAside = append(narrowed.SetAside, label)
		}
	}
	return narrowed
}
