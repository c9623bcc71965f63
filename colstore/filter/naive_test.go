package filter_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/filter"
)

// naive is a filter too simple to be wrong: it has whole rows at hand, is shown
// all of them, and never seeks or skips. A missing round keeps everything.
type naive struct {
	text  string
	key   func(key []byte) bool
	whole func(all, selected []colstore.Cell) bool
	cell  func(c colstore.Cell) (kept, emptied bool)
}

func (n naive) completed() naive {
	if n.key == nil {
		n.key = func([]byte) bool { return true }
	}
	if n.whole == nil {
		n.whole = func(_, _ []colstore.Cell) bool { return true }
	}
	if n.cell == nil {
		n.cell = func(colstore.Cell) (bool, bool) { return true, false }
	}
	return n
}

// generator makes random data and filters from a small alphabet, so that they meet.
type generator struct {
	*rand.Rand
	reversed bool
	tested   []colstore.Columns
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) word(least int) []byte {
	word := []byte{}
	for range least + g.IntN(3-least) {
		word = append(word, pick[byte](g, 0, '\'', 'a', 0xff))
	}
	return word
}

func (g *generator) family() string { return pick(g, "f", "g") }

func (g *generator) comparison() (string, func([]byte) bool) {
	kind, operand := pick(g, "binary", "binaryprefix", "regexstring"), g.word(0)
	op, order := pick(g, "<", "<=", "=", "!=", "!=", ">=", ">"), func(b []byte) int { return bytes.Compare(b, operand) }
	switch kind {
	case "binaryprefix":
		order = func(b []byte) int { return bytes.Compare(b[:min(len(b), len(operand))], operand) }
	case "regexstring":
		op, operand = pick(g, "=", "!="), []byte(pick(g, "^a", "a$", "^'a?", "^a|'", "^\uFFFD"))
		pattern := regexp.MustCompile(string(operand))
		order = func(b []byte) int { return map[bool]int{false: 1}[pattern.Match(b)] }
	}
	return op + "," + filter.Quote(append([]byte(kind+":"), operand...)), func(b []byte) bool {
		o := order(b)
		return map[string]bool{"<": o < 0, "<=": o <= 0, "=": o == 0, "!=": o != 0, ">=": o >= 0, ">": o > 0}[op]
	}
}

func (g *generator) interval() (string, func([]byte) bool) {
	low, hasLow, high, hasHigh := g.word(0), pick(g, true, false), g.word(0), pick(g, true, false)
	if len(high) > 0 && bytes.Compare(low, high) > 0 {
		low, high = high, low
	}
	return fmt.Sprintf("%s,%t,%s,%t", filter.Quote(low), hasLow, filter.Quote(high), hasHigh), func(b []byte) bool {
		return (len(low) == 0 || string(b) > string(low) || hasLow && bytes.Equal(b, low)) &&
			(len(high) == 0 || string(b) < string(high) || hasHigh && bytes.Equal(b, high))
	}
}

func (g *generator) tree(depth int) naive {
	switch choice := g.IntN(10); {
	case depth == 0 || choice < 2:
		return pick(g, g.rowLeaf, g.cellLeaf, g.cellLeaf, g.countingLeaf, g.wholeRowLeaf)().completed()
	case choice < 6:
		return naiveAnd(g.tree(depth-1), g.tree(depth-1))
	case choice < 8:
		return naiveOr(g.tree(depth-1), g.tree(depth-1))
	case choice < 9:
		return naiveSkip(g.tree(depth - 1))
	}
	return naiveWhile(g.tree(depth - 1))
}

func (g *generator) rowLeaf() naive {
	word := g.word(1)
	comparison, passes := g.comparison()
	first, inFirst := g.interval()
	second, inSecond := g.interval()
	fixed := g.IntN(2)
	return pick(g,
		naive{text: "RowFilter(" + comparison + ")", key: passes},
		naive{text: "PrefixFilter(" + filter.Quote(word) + ")", key: func(key []byte) bool { return bytes.HasPrefix(key, word) }},
		naive{text: "InclusiveStopFilter(" + filter.Quote(word) + ")", key: func(key []byte) bool {
			return bytes.Equal(key, word) || g.reversed == (string(key) > string(word))
		}},
		naive{text: "MultiRowRangeFilter(" + first + "," + second + ")", key: func(key []byte) bool { return inFirst(key) || inSecond(key) }},
		naive{text: fmt.Sprintf("FuzzyRowFilter('aa','%d%d')", fixed, 1-fixed), key: func(key []byte) bool { return len(key) > 1 && key[fixed] == 'a' }},
	)
}

func (g *generator) cellLeaf() naive {
	family, word, other, parity := g.family(), g.word(0), g.word(1), g.Int64N(2)
	comparison, passes := g.comparison()
	interval, inInterval := g.interval()
	test := func(name, args string, keeps func(c colstore.Cell) bool) naive {
		return naive{text: name + "(" + args + ")", cell: func(c colstore.Cell) (bool, bool) { return keeps(c), false }}
	}
	var timestamps []string
	for t := parity; t < maxTimestamp; t += 2 {
		timestamps = append(timestamps, fmt.Sprint(t))
	}
	return pick(g,
		naive{text: "KeyOnlyFilter()", cell: func(colstore.Cell) (bool, bool) { return true, true }},
		test("FamilyFilter", "=,'binary:"+family+"'", func(c colstore.Cell) bool { return c.Family == family }),
		test("QualifierFilter", comparison, func(c colstore.Cell) bool { return passes(c.Qualifier) }),
		test("ValueFilter", comparison, func(c colstore.Cell) bool { return passes(c.Value) }),
		test("ColumnRangeFilter", interval, func(c colstore.Cell) bool { return inInterval(c.Qualifier) }),
		test("TimestampsFilter", strings.Join(timestamps, ","), func(c colstore.Cell) bool { return c.Timestamp%2 == parity }),
		test("ColumnPrefixFilter", filter.Quote(word), func(c colstore.Cell) bool { return bytes.HasPrefix(c.Qualifier, word) }),
		test("MultipleColumnPrefixFilter", filter.Quote(word)+","+filter.Quote(other), func(c colstore.Cell) bool {
			return bytes.HasPrefix(c.Qualifier, word) || bytes.HasPrefix(c.Qualifier, other)
		}),
		test("ColumnValueFilter", "'"+family+"','a',"+comparison, func(c colstore.Cell) bool {
			return c.Family == family && string(c.Qualifier) == "a" && passes(c.Value)
		}),
	)
}

func (g *generator) countingLeaf() naive {
	n, offset := g.IntN(6), g.IntN(3)
	rows, columns, tooWide := map[string]bool{}, map[string]int{}, false
	startRow := func([]byte) bool {
		clear(columns)
		return !tooWide
	}
	isNewColumn := func(c colstore.Cell) bool {
		columns[c.Family+":"+string(c.Qualifier)]++
		return columns[c.Family+":"+string(c.Qualifier)] == 1
	}
	return pick(g,
		naive{text: fmt.Sprintf("PageFilter(%d)", n), key: func([]byte) bool { return len(rows) < n }, cell: func(c colstore.Cell) (bool, bool) {
			rows[string(c.Row)] = true
			return true, false
		}},
		naive{text: "FirstKeyOnlyFilter()", key: startRow, cell: func(c colstore.Cell) (bool, bool) {
			return isNewColumn(c) && len(columns) == 1, false
		}},
		naive{text: fmt.Sprintf("ColumnPaginationFilter(%d,%d)", n, offset), key: startRow, cell: func(c colstore.Cell) (bool, bool) {
			return isNewColumn(c) && len(columns) > offset && len(columns) <= offset+n, false
		}},
		naive{text: fmt.Sprintf("ColumnCountGetFilter(%d)", n), key: startRow, cell: func(c colstore.Cell) (bool, bool) {
			tooWide = isNewColumn(c) && len(columns) > n || tooWide
			return !tooWide, false
		}},
	)
}

func (g *generator) wholeRowLeaf() naive {
	family, qualifier := g.family(), pick(g, "", "a")
	g.tested = append(g.tested, colstore.Column(family, []byte(qualifier)))
	isOther := func(c colstore.Cell) bool { return c.Family != family || string(c.Qualifier) != qualifier }
	comparison, passes := g.comparison()
	exclude, ifMissing, latest := pick(g, true, false), pick(g, true, false), pick(g, true, false)
	var versions []colstore.Cell
	if g.IntN(3) == 0 {
		return naive{
			text: fmt.Sprintf("DependentColumnFilter('%s','%s',%t,%s)", family, qualifier, exclude, comparison),
			whole: func(all, _ []colstore.Cell) bool {
				versions = slices.DeleteFunc(slices.Clone(all), func(c colstore.Cell) bool { return isOther(c) || !passes(c.Value) })
				return len(versions) > 0
			},
			cell: func(c colstore.Cell) (bool, bool) {
				return (!exclude || isOther(c)) && slices.ContainsFunc(versions, func(v colstore.Cell) bool { return v.Timestamp == c.Timestamp }), false
			},
		}
	}
	return naive{
		text: fmt.Sprintf("SingleColumnValue%sFilter('%s','%s',%s,%t,%t)", map[bool]string{true: "Exclude"}[exclude], family, qualifier, comparison, ifMissing, latest),
		whole: func(all, _ []colstore.Cell) bool {
			if versions = slices.DeleteFunc(slices.Clone(all), isOther); len(versions) == 0 {
				return !ifMissing
			}
			return passes(versions[0].Value) || !latest && slices.ContainsFunc(versions, func(c colstore.Cell) bool { return passes(c.Value) })
		},
		cell: func(c colstore.Cell) (bool, bool) { return !exclude || isOther(c), false },
	}
}

func naiveAnd(a, b naive) naive {
	return naive{
		text:  "(" + a.text + " AND " + b.text + ")",
		key:   func(key []byte) bool { return a.key(key) && b.key(key) },
		whole: func(all, selected []colstore.Cell) bool { return a.whole(all, selected) && b.whole(all, selected) },
		cell: func(c colstore.Cell) (bool, bool) {
			keptByA, emptiedByA := a.cell(c)
			if !keptByA {
				return false, false
			}
			kept, emptied := b.cell(c)
			return kept, emptied || emptiedByA
		},
	}
}

func naiveOr(a, b naive) naive {
	var inA, inB bool
	return naive{
		text: "(" + a.text + " OR " + b.text + ")",
		key: func(key []byte) bool {
			inA, inB = a.key(key), b.key(key)
			return inA || inB
		},
		whole: func(all, selected []colstore.Cell) bool {
			inA, inB = inA && a.whole(all, selected), inB && b.whole(all, selected)
			return inA || inB
		},
		cell: func(c colstore.Cell) (kept, emptied bool) {
			for i, operand := range []naive{a, b} {
				if []bool{inA, inB}[i] {
					k, e := operand.cell(c)
					kept, emptied = kept || k, emptied || k && e
				}
			}
			return kept, emptied
		},
	}
}

func naiveSkip(f naive) naive {
	var emptied bool
	return naive{
		text: "SKIP " + f.text,
		key:  f.key,
		whole: func(all, selected []colstore.Cell) bool {
			emptied = false
			return f.whole(all, selected) && !slices.ContainsFunc(selected, func(c colstore.Cell) bool {
				k, e := f.cell(c)
				emptied = emptied || e
				return !k
			})
		},
		cell: func(colstore.Cell) (bool, bool) { return true, emptied },
	}
}

func naiveWhile(f naive) naive {
	going := true
	goOn := func(kept bool) bool {
		going = going && kept
		return going
	}
	return naive{
		text:  "WHILE " + f.text,
		key:   func(key []byte) bool { return goOn(f.key(key)) },
		whole: func(all, selected []colstore.Cell) bool { return goOn(f.whole(all, selected)) },
		cell: func(c colstore.Cell) (bool, bool) {
			kept, emptied := f.cell(c)
			return goOn(kept), emptied
		},
	}
}
