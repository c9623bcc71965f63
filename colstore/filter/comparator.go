package filter

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore"
)

// predicate is a test of a key, qualifier or value.
type predicate struct {
	bounds keySet // nothing outside them passes
	passes func([]byte) bool
}

func unbounded(passes func([]byte) bool) predicate { return predicate{allKeys, passes} }

func within(ranges ...colstore.KeyRange) predicate {
	set := union(ranges...)
	return predicate{set, set.contains}
}

func anyOf(tests []predicate) predicate {
	var bounds []colstore.KeyRange
	for _, test := range tests {
		bounds = append(bounds, test.bounds...)
	}
	return predicate{union(bounds...), func(b []byte) bool {
		return slices.ContainsFunc(tests, func(test predicate) bool { return test.passes(b) })
	}}
}

// operator is the orders of a cell's bytes against the operand that pass.
type operator struct{ less, equal, greater bool }

var operators = map[string]operator{
	"<": {less: true}, "<=": {less: true, equal: true}, "=": {equal: true},
	">": {greater: true}, ">=": {greater: true, equal: true}, "!=": {less: true, greater: true},
}

func (op operator) holds(order int) bool {
	return order < 0 && op.less || order == 0 && op.equal || order > 0 && op.greater
}

// around is the operator applied to an operand that equals the given range.
func (op operator) around(equal colstore.KeyRange) predicate {
	var ranges []colstore.KeyRange
	if op.less && len(equal.Start) > 0 {
		ranges = append(ranges, colstore.KeyRange{End: equal.Start})
	}
	if op.equal {
		ranges = append(ranges, equal)
	}
	if op.greater && len(equal.End) > 0 {
		ranges = append(ranges, colstore.KeyRange{Start: equal.End})
	}
	return within(ranges...)
}

// newComparison returns the test "bytes op comparator". It adds the size of a
// regular expression to regexSteps.
func newComparison(op operator, comparator string, regexSteps *int) (predicate, error) {
	kind, operand, found := strings.Cut(comparator, ":")
	if !found {
		return predicate{}, errors.New("write it as 'type:operand', such as 'binary:abc'")
	}
	var match predicate
	var err error
	switch kind {
	case "binary":
		return op.around(colstore.Row([]byte(operand))), nil
	case "binaryprefix":
		return op.around(colstore.Prefix([]byte(operand))), nil
	case "long":
		return compareLong(op, operand)
	case "decimal":
		return compareDecimal(op, operand)
	case "substring":
		match = matchSubstring(operand)
	case "regexstring":
		match, err = matchRegex(operand, regexSteps)
	case "bitand":
		match = matchBits(operand, func(a, b byte) byte { return a & b })
	case "bitor":
		match = matchBits(operand, func(a, b byte) byte { return a | b })
	case "bitxor":
		match = matchBits(operand, func(a, b byte) byte { return a ^ b })
	case "null":
		if match = within(); operand != "" { // what is stored is never null
			err = errors.New("null takes no operand")
		}
	default:
		err = errors.New("the types are binary, binaryprefix, substring, regexstring, long, decimal, bitand, bitor, bitxor and null")
	}
	switch {
	case err != nil || op == operators["="]:
		return match, err
	case op == operators["!="]:
		return unbounded(func(b []byte) bool { return !match.passes(b) }), nil
	}
	return predicate{}, fmt.Errorf("%s has no order; use = or !=", kind)
}

func compareLong(op operator, operand string) (predicate, error) {
	n, err := strconv.ParseInt(operand, 10, 64)
	if err != nil {
		return predicate{}, errors.New("the operand is not a 64-bit integer")
	}
	return unbounded(func(b []byte) bool {
		return len(b) == 8 && op.holds(cmp.Compare(int64(binary.BigEndian.Uint64(b)), n))
	}), nil
}

// maxDecimalSize bounds a stored decimal's bytes and its scale, since comparing
// takes time that grows faster than either.
const maxDecimalSize = 1000

var decimalText = regexp.MustCompile(`^[+-]?\d{1,100}(\.\d{1,100})?([eE][+-]?\d{1,3})?$`)

// compareDecimal reads cells as HBase stores a BigDecimal: a 32-bit scale, then
// the unscaled number in two's complement, both big-endian.
func compareDecimal(op operator, operand string) (predicate, error) {
	if !decimalText.MatchString(operand) {
		return predicate{}, errors.New("the operand is not a decimal number")
	}
	want, _ := new(big.Rat).SetString(operand)
	return unbounded(func(b []byte) bool {
		if len(b) <= 4 || len(b) > maxDecimalSize {
			return false
		}
		scale, digits := int64(int32(binary.BigEndian.Uint32(b))), b[4:]
		if max(scale, -scale) > maxDecimalSize {
			return false
		}
		n := new(big.Int).SetBytes(digits)
		if digits[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
		tenTo := func(power int64) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(max(power, 0)), nil) }
		return op.holds(new(big.Rat).SetFrac(n.Mul(n, tenTo(-scale)), tenTo(scale)).Cmp(want))
	}), nil
}

func matchBits(operand string, combine func(a, b byte) byte) predicate {
	return unbounded(func(b []byte) bool {
		if len(b) != len(operand) {
			return false
		}
		for i := range b {
			if combine(b[i], operand[i]) != 0 {
				return true
			}
		}
		return false
	})
}

func matchSubstring(operand string) predicate {
	part, lowered := appendLower(nil, []byte(operand)), []byte(nil)
	return unbounded(func(b []byte) bool {
		lowered = appendLower(lowered[:0], b)
		return bytes.Contains(lowered, part)
	})
}

// appendLower differs from bytes.ToLower in keeping bytes that are not UTF-8,
// which would otherwise all match each other.
func appendLower(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if lower := unicode.ToLower(r); lower != r {
			dst = utf8.AppendRune(dst, lower)
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

func matchRegex(pattern string, steps *int) (predicate, error) {
	if len(pattern) > maxRegexSize {
		return predicate{}, fmt.Errorf("the pattern is longer than %d bytes", maxRegexSize)
	}
	tree, err := syntax.Parse(pattern, syntax.Perl|syntax.DotNL)
	if err != nil {
		return predicate{}, fmt.Errorf("%w (the syntax is RE2, which has no look-around or back-references)", err)
	}
	if *steps += countSteps(tree); *steps > maxRegexSteps {
		return predicate{}, fmt.Errorf("the filter's patterns take more than %d steps, with repeats written out", maxRegexSteps)
	}
	compiled, err := regexp.Compile("(?s)" + pattern)
	if err != nil {
		return predicate{}, err
	}
	return predicate{keySet{colstore.Prefix(anchoredPrefix(tree))}, compiled.Match}, nil
}

// countSteps estimates the instructions of a pattern without compiling it.
func countSteps(re *syntax.Regexp) int {
	steps := 1
	if re.Op == syntax.OpLiteral {
		steps = len(re.Rune)
	}
	for _, sub := range re.Sub {
		steps += countSteps(sub) * max(1, re.Min, re.Max)
	}
	return steps
}

// anchoredPrefix returns the literal text after a leading ^, if there is one.
func anchoredPrefix(re *syntax.Regexp) []byte {
	if re.Op != syntax.OpConcat || len(re.Sub) < 2 || re.Sub[0].Op != syntax.OpBeginText ||
		re.Sub[1].Op != syntax.OpLiteral || re.Sub[1].Flags&syntax.FoldCase != 0 {
		return nil
	}
	// The replacement character also matches any byte that is not UTF-8.
	prefix, _, _ := strings.Cut(string(re.Sub[1].Rune), string(utf8.RuneError))
	return []byte(prefix)
}
