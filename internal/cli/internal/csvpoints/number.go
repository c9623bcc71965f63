package csvpoints

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/ingest/point"
)

// A notation is a way to write numbers, named for its decimal mark.
type notation struct {
	name string
	mark string
	form *regexp.Regexp // the sign, the whole part, the fraction, the exponent
}

func newNotation(name, mark, groupMark string) *notation {
	group := `[` + groupMark + ` '’\x{a0}\x{202f}\x{2009}]`
	whole := `\d*|[1-9]\d{0,2}(?:` + group + `\d{3})+|[1-9]\d?(?:` + group + `\d\d)+` + group + `\d{3}` // the last is India's
	return &notation{name, mark, regexp.MustCompile(`^([-+−]?)(` + whole + `)([` + mark + `]\d*)?([eE][-+]?\d+)?$`)}
}

var pointNotation, commaNotation = newNotation("point", ".", ","), newNotation("comma", ",", ".")

// plain respells text as programs write numbers. It is empty if text does not fit n.
func (n *notation) plain(text string) string {
	if strings.Trim(text, "0123456789") == "" {
		return text
	}
	if inner, ok := strings.CutPrefix(text, "("); ok && strings.HasSuffix(inner, ")") {
		text = "-" + strings.TrimSuffix(inner, ")") // as accountants write it
	} else if digits, ok := strings.CutSuffix(text, "-"); ok {
		text = "-" + digits
	}
	m := n.form.FindStringSubmatch(text)
	if m == nil || m[2] == "" && len(m[3]) < 2 {
		return ""
	}
	whole := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, m[2])
	return strings.Replace(m[1], "−", "-", 1) + whole + strings.Replace(m[3], n.mark, ".", 1) + m[4]
}

// numbers reads the numbers of one file.
type numbers struct {
	notation *notation // nil until an option or a value settles it
	// commaSeparated files are not written where the point groups digits.
	commaSeparated bool
}

// learn settles the notation if text fits only one.
func (n *numbers) learn(text string) {
	if n.notation != nil {
		return
	}
	switch asPoint, asComma := pointNotation.plain(text), commaNotation.plain(text); {
	case asPoint != "" && asComma == "":
		n.notation = pointNotation
	case asPoint == "" && asComma != "":
		n.notation = commaNotation
	}
}

func (n *numbers) plain(text string) (string, error) {
	if n.learn(text); n.notation != nil {
		if plain := n.notation.plain(text); plain != "" {
			return plain, nil
		}
	}
	asPoint, asComma := pointNotation.plain(text), commaNotation.plain(text)
	switch {
	case asPoint == "" && asComma == "" && numberLike.MatchString(text):
		return "", fmt.Errorf("%.40q is not a plain number; remove any unit or sign such as %%", text)
	case asPoint == "" && asComma == "":
		return "", fmt.Errorf("%.40q is not a number", text)
	case n.notation != nil:
		return "", fmt.Errorf("%.40q does not fit the file's decimal %s; correct it, or use --decimal", text, n.notation.name)
	case asPoint == asComma, n.commaSeparated && !strings.Contains(text, ","):
		return asPoint, nil
	}
	return "", ambiguity{fmt.Errorf("%.40q may be %s or %s; say which with --decimal=point or --decimal=comma", text, asPoint, asComma)}
}

func (n *numbers) parse(text string) (column.Number, error) {
	if n.notation == pointNotation {
		if value, err := point.ParseValue([]byte(text)); err == nil {
			return value, nil
		}
	}
	if sign := infinitySign(text); sign != 0 {
		return column.FloatNumber(math.Inf(sign)), nil
	}
	plain, err := n.plain(text)
	if err != nil {
		return column.Number{}, err
	}
	return point.ParseValue([]byte(plain))
}

func infinitySign(text string) int {
	switch strings.ToLower(text) {
	case "inf", "+inf", "infinity", "+infinity", "∞":
		return 1
	case "-inf", "-infinity", "-∞":
		return -1
	}
	return 0
}

// numberLike also matches numbers with a unit, so that they are refused rather than taken for tags.
var numberLike = regexp.MustCompile(`^(?:[-+−(<>~'=" ]|\p{Sc})*[\d.,'’\p{Zs}]*\d\.?(?:[eE][-+]?\d+)?(?:\p{Zs}*(?:[-%)"]|\p{Sc}|°\pL?)|\p{Zs}[\pL/]{1,5}|[kKMGT]i?B|ms)?$`)

// dottedName matches addresses and versions, which are made of digits but are no numbers.
var dottedName = regexp.MustCompile(`^\d+\.\d+\.\d+\.\d+$|^\d+\.\d{1,2}\.\d+$`)

// isMissing reports whether a cell says that there is no value.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "--", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "undefined", `\n`:
		return true
	}
	return false
}
