package visibility

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits of an expression.
const (
	// MaxLength is in bytes.
	MaxLength = 4096
	// maxNesting counts the parentheses that are open at once.
	maxNesting = 32
)

// Parse reads an expression. Where & and | are mixed, parentheses must say which
// comes first. A label of other characters than ASCII letters, digits and _-:./
// goes in double quotes, with \" and \\. Spaces between the parts are ignored.
func Parse(text string) (*Expression, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("a visibility expression of %d bytes: the limit is %d", len(text), MaxLength)
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("a visibility expression must be UTF-8")
	}
	p := parser{text: text}
	e, err := p.chain(0)
	if err == nil && p.at < len(text) {
		err = p.expected("& or |")
	}
	if err != nil {
		return nil, fmt.Errorf("visibility expression, at character %d: %w", utf8.RuneCountInString(text[:p.at])+1, err)
	}
	return e, nil
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// quote returns a label as an expression spells it.
func quote(label string) string {
	if label != "" && bareLength(label) == len(label) {
		return label
	}
	return `"` + escaper.Replace(label) + `"`
}

// bareLength returns how many of text's first bytes need no quotes.
func bareLength(text string) int {
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', strings.IndexByte("_-:./", c) >= 0:
		default:
			return i
		}
	}
	return len(text)
}

type parser struct {
	text string
	at   int
}

// peek passes over spaces and returns the next byte, or zero at the end.
func (p *parser) peek() byte {
	if p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], " \t\r\n")); p.at == len(p.text) {
		return 0
	}
	return p.text[p.at]
}

func (p *parser) expected(what string) error {
	if p.at == len(p.text) {
		return fmt.Errorf("expected %s, found the end", what)
	}
	found, _ := utf8.DecodeRuneInString(p.text[p.at:])
	return fmt.Errorf("expected %s, found %q", what, found)
}

// chain reads operands joined by one kind of operator.
func (p *parser) chain(depth int) (*Expression, error) {
	var operands []*Expression
	for op := and; ; p.at++ {
		e, err := p.operand(depth)
		if err != nil {
			return nil, err
		}
		operands = append(operands, e)
		switch next := operator(p.peek()); {
		case next != and && next != or:
			return join(op, operands), nil
		case len(operands) == 1:
			op = next
		case next != op:
			return nil, errors.New("& and | are mixed: add parentheses to say which comes first")
		}
	}
}

func (p *parser) operand(depth int) (*Expression, error) {
	if operator(p.peek()) != not {
		return p.primary(depth)
	}
	p.at++
	e, err := p.primary(depth)
	if err != nil {
		return nil, err
	}
	return negate(e), nil
}

func (p *parser) primary(depth int) (*Expression, error) {
	switch p.peek() {
	case '(':
		return p.group(depth + 1)
	case '"':
		return p.quoted()
	}
	n := bareLength(p.text[p.at:])
	if n == 0 {
		return nil, p.expected("a label or (")
	}
	p.at += n
	return newLabel(p.text[p.at-n : p.at]), nil
}

func (p *parser) group(depth int) (*Expression, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("parentheses nest more than %d deep", maxNesting)
	}
	p.at++
	e, err := p.chain(depth)
	if err != nil {
		return nil, err
	}
	if p.peek() != ')' {
		return nil, p.expected("&, | or )")
	}
	p.at++
	return e, nil
}

func (p *parser) quoted() (*Expression, error) {
	var label []byte
	for p.at++; p.at < len(p.text); p.at++ {
		switch p.text[p.at] {
		case '"':
			if len(label) == 0 {
				return nil, errors.New("a label is empty")
			}
			p.at++
			return newLabel(string(label)), nil
		case '\\':
			if p.at++; p.at == len(p.text) || p.text[p.at] != '"' && p.text[p.at] != '\\' {
				return nil, p.expected(`" or \ after \`)
			}
		}
		label = append(label, p.text[p.at])
	}
	return nil, p.expected(`a closing "`)
}
