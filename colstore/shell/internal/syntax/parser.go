// Package syntax reads the part of Ruby in which HBase's shell commands are
// written, also as web pages disfigure it.
//
// Invariants:
//   - No line is asked for unless the one before leaves a command unfinished.
//   - Time is linear in the input, and nesting is bounded.
package syntax

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
)

const maxDepth = 32

// Call is one command: [Variable =] [Receiver.]Name Args.
type Call struct {
	Variable, Receiver, Name string
	Args                     []Value
}

// Value is a string, a Word, a []Value or a Hash. Numbers and booleans are the
// strings that spell them.
type Value any

// Word is a bare upper-case word, such as READONLY.
type Word string

// Hash is a list of pairs with distinct keys, in the order written.
type Hash []Pair

// Pair is KEY => value.
type Pair struct {
	Key   string
	Value Value
}

// Text returns a string or Word as a string.
func Text(v Value) (text string, ok bool) {
	if word, ok := v.(Word); ok {
		return string(word), true
	}
	text, ok = v.(string)
	return text, ok
}

var (
	pastedPrompt = regexp.MustCompile(`^[\s\pZ]*(hbase ?(\(main\))?|halite)?(:\d+:\d+ ?[>*]|>)`)
	identifier   = regexp.MustCompile(`^[A-Za-z_]\w*`)
	number       = regexp.MustCompile(`^-?\d+(_\d+)*(\.\d+)?`)
	leadingZero  = regexp.MustCompile(`^-?0[\d_]`)
)

type parser struct {
	more  func() (string, error)
	rest  string // of the current line
	depth int
	// mixedQuotes is whether a string opened straight and held a curly quote,
	// which may have been meant to close it.
	mixedQuotes bool
}

// Parse reads the commands of a line. It calls more for each line that continues
// them, and passes on its errors other than io.EOF.
func Parse(line string, more func() (string, error)) (calls []Call, _ error) {
	p := &parser{more: more, rest: withoutPrompt(line)}
	for !p.atLineEnd() {
		if p.take(";") {
			continue
		}
		call, err := p.call()
		if err != nil && p.mixedQuotes {
			return nil, fmt.Errorf("%w (does a string open with a straight quote and close with a curly one?)", err)
		} else if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func withoutPrompt(line string) string { return line[len(pastedPrompt.FindString(line)):] }

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

// atLineEnd skips blanks and any comment.
func (p *parser) atLineEnd() bool {
	if p.rest = strings.TrimLeftFunc(p.rest, isBlank); strings.HasPrefix(p.rest, "#") {
		p.rest = ""
	}
	return p.rest == ""
}

func (p *parser) atCallEnd() bool { return p.atLineEnd() || p.rest[0] == ';' }

// take skips token if it comes next on this line.
func (p *parser) take(token string) (found bool) {
	if !p.atLineEnd() {
		p.rest, found = strings.CutPrefix(p.rest, token)
	}
	return found
}

func (p *parser) match(pattern *regexp.Regexp) string {
	p.atLineEnd()
	token := pattern.FindString(p.rest)
	p.rest = p.rest[len(token):]
	return token
}

func (p *parser) nextLine(awaited string) (err error) {
	if p.rest, err = p.more(); errors.Is(err, io.EOF) {
		return fmt.Errorf("syntax error: the input ends before %s", awaited)
	}
	return err
}

// await moves on to the next token, on whichever line that is.
func (p *parser) await(awaited string) error {
	for p.atLineEnd() || p.rest == `\` {
		if err := p.nextLine(awaited); err != nil {
			return err
		}
		p.rest = withoutPrompt(p.rest)
	}
	return nil
}

func (p *parser) expected(what string) error {
	if p.atLineEnd() {
		return fmt.Errorf("syntax error: expected %s at the end of the line", what)
	}
	return fmt.Errorf("syntax error: expected %s at: %.40s", what, p.rest)
}

func (p *parser) call() (c Call, err error) {
	if c.Name = p.match(identifier); c.Name != "" && p.take("=") {
		c.Variable, c.Name = c.Name, p.match(identifier)
	}
	if c.Name != "" && p.take(".") {
		c.Receiver, c.Name = c.Name, p.match(identifier)
	}
	switch {
	case c.Name == "":
		return c, p.expected("a command")
	case p.take("("):
		c.Args, err = p.bracketed(")")
	case c.Name == "help" && !p.atCallEnd() && identifier.MatchString(p.rest):
		c.Args = []Value{p.match(identifier)}
	case !p.atCallEnd():
		c.Args, err = p.arguments()
	}
	if err == nil && !p.atCallEnd() {
		err = p.expected("a comma or the end of the command")
	}
	return c, err
}

// items gathers a list, in which a run of pairs makes one Hash.
type items struct {
	values []Value
	keys   map[string]bool // of the run that ends the list, if one does
}

func (l *items) addPair(key string, v Value) error {
	if l.keys == nil {
		l.values, l.keys = append(l.values, Hash{}), map[string]bool{}
	} else if l.keys[key] {
		return fmt.Errorf("syntax error: %.40s is given twice in one hash", key)
	}
	last := &l.values[len(l.values)-1]
	*last, l.keys[key] = append((*last).(Hash), Pair{key, v}), true
	return nil
}

func (p *parser) item(list *items) error {
	v, err := p.value()
	if err != nil {
		return err
	}
	key, isText := Text(v)
	if !isText || !p.take("=>") && !p.take("⇒") {
		list.values, list.keys = append(list.values, v), nil
		return nil
	}
	if v, err = p.value(); err != nil {
		return err
	}
	return list.addPair(key, v)
}

func (p *parser) arguments() ([]Value, error) {
	var list items
	for {
		if err := p.item(&list); err != nil || !p.take(",") {
			return list.values, err
		}
	}
}

func (p *parser) bracketed(closer string) ([]Value, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, fmt.Errorf("syntax error: brackets are nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	var list items
	for needsComma := false; ; needsComma = !needsComma {
		err := p.await("the closing " + closer)
		switch {
		case err != nil:
		case p.take(closer):
			return list.values, nil
		case !needsComma:
			err = p.item(&list)
		case !p.take(","):
			err = p.expected("a comma or " + closer)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (p *parser) value() (Value, error) {
	if err := p.await("the next value"); err != nil {
		return nil, err
	}
	switch {
	case p.take("["):
		return p.bracketed("]")
	case p.take("{"):
		return p.hash()
	case p.atQuote():
		return p.quoted()
	}
	if digits := p.match(number); leadingZero.MatchString(digits) {
		return nil, fmt.Errorf("syntax error: Ruby reads %.40s as octal; put it in quotes, or drop the leading zero", digits)
	} else if digits != "" {
		return strings.ReplaceAll(digits, "_", ""), nil
	}
	switch word := p.match(identifier); {
	case word == "":
		return nil, p.expected("a value")
	case word == "true" || word == "false":
		return word, nil
	case p.take(".") || p.take("("):
		return nil, fmt.Errorf("syntax error: %.40s begins Ruby or Java code, which this shell does not run", word)
	case word != strings.ToUpper(word):
		return nil, fmt.Errorf("syntax error: put %.40s in quotes", word)
	default:
		return Word(word), nil
	}
}

func (p *parser) hash() (Value, error) {
	values, err := p.bracketed("}")
	if err != nil || len(values) == 0 {
		return Hash{}, err
	}
	if hash, ok := values[0].(Hash); ok && len(values) == 1 {
		return hash, nil
	}
	return nil, errors.New("syntax error: braces hold only pairs, such as {VERSIONS => 3}")
}
