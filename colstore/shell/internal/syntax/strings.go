package syntax

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Each kind of quote: the straight one, then what typesetting turns it into.
const (
	singleQuotes = "'‘’‚′"
	doubleQuotes = `"“”„″`
)

var (
	afterString = regexp.MustCompile(`^[\s\pZ]*($|[,;#)\]}⇒]|=>)`)
	numericCode = regexp.MustCompile(`^(x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|[0-7]{1,3})`)
	controls    = map[byte]byte{'n': '\n', 't': '\t', 'r': '\r', 'a': '\a', 'b': '\b', 'e': 0x1b, 'f': '\f', 's': ' ', 'v': '\v'}
)

func (p *parser) atQuote() bool {
	r, _ := utf8.DecodeRuneInString(p.rest)
	return strings.ContainsRune(singleQuotes+doubleQuotes, r)
}

func (p *parser) takeRune() (r rune, raw string) {
	r, size := utf8.DecodeRuneInString(p.rest)
	raw, p.rest = p.rest[:size], p.rest[size:]
	return r, raw
}

// quoted reads a string. One that opens with a straight quote is Ruby's, curly
// quotes and all, if its line has another. Otherwise any quote of the same kind
// closes it where a value can end, so that ‘it’s’ and ‘emp' both work.
func (p *parser) quoted() (Value, error) {
	opener, _ := p.takeRune()
	quotes, unescape := singleQuotes, p.singleEscape
	if strings.ContainsRune(doubleQuotes, opener) {
		quotes, unescape = doubleQuotes, p.doubleEscape
	}
	isStraight := opener == rune(quotes[0])
	isStrict := isStraight && strings.ContainsRune(p.rest, opener)

	var text []byte
	for {
		r, raw := p.takeRune()
		isQuote := strings.ContainsRune(quotes, r)
		var err error
		switch {
		case raw == "":
			text, isStrict, err = append(text, '\n'), isStraight, p.nextLine("the closing quote")
		case isStraight && r == opener, isQuote && !isStrict && afterString.MatchString(p.rest):
			return string(text), nil
		case r == '\\' && p.rest != "":
			text, err = unescape(text)
		case r == '#' && quotes == doubleQuotes && strings.HasPrefix(p.rest, "{"):
			err = errors.New(`syntax error: #{...} is Ruby code, which this shell does not run; write \#{ for the text`)
		default:
			text, p.mixedQuotes = append(text, raw...), p.mixedQuotes || isQuote && isStraight
		}
		if err != nil {
			return nil, err
		}
	}
}

// singleEscape and doubleEscape read what follows a backslash.
func (p *parser) singleEscape(dst []byte) ([]byte, error) {
	if c := p.rest[0]; c == '\\' || c == '\'' {
		p.rest = p.rest[1:]
		return append(dst, c), nil
	}
	return append(dst, '\\'), nil
}

func (p *parser) doubleEscape(dst []byte) ([]byte, error) {
	c, code := p.rest[0], numericCode.FindString(p.rest)
	if code == "" && (c == 'x' || c == 'u') {
		return nil, fmt.Errorf(`syntax error: expected \xNN or \uNNNN at: \%.10s`, p.rest)
	}
	p.rest = p.rest[max(len(code), 1):]
	switch {
	case c == 'x':
		n, err := strconv.ParseUint(code[1:], 16, 8)
		return append(dst, byte(n)), err
	case c == 'u':
		r, _, _, err := strconv.UnquoteChar(`\`+code, '"')
		if err != nil {
			return nil, fmt.Errorf(`syntax error: \%s is not a character`, code)
		}
		return utf8.AppendRune(dst, r), nil
	case code != "":
		n, err := strconv.ParseUint(code, 8, 16)
		return append(dst, byte(n)), err // Ruby too keeps the low byte
	case controls[c] != 0:
		return append(dst, controls[c]), nil
	}
	return append(dst, c), nil
}

// StraightenQuotes mends a pasted filter: if text has no straight single quote,
// its curly ones stand for that.
func StraightenQuotes(text string) string {
	if !strings.Contains(text, "'") {
		for _, curly := range singleQuotes[1:] {
			text = strings.ReplaceAll(text, string(curly), "'")
		}
	}
	return text
}
