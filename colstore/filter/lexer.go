package filter

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore"
)

// Quote returns b as a literal of the language.
func Quote(b []byte) string { return "'" + strings.ReplaceAll(string(b), "'", "''") + "'" }

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a name, keyword, number or boolean
	quotedToken           // its text is without the quotes
	symbolToken
)

type token struct {
	kind   tokenKind
	text   string
	offset int
}

func (t token) is(text string) bool { return t.kind != quotedToken && t.text == text }

func (t token) String() string {
	if t.kind == endToken {
		return "the end"
	}
	return fmt.Sprintf("%.40q", t.text)
}

// lexer cuts text into tokens. After its first error it yields only the end.
type lexer struct {
	text  string
	next  int
	token token
	err   error
}

func (l *lexer) fail(at token, format string, args ...any) {
	if l.err == nil {
		l.err = fmt.Errorf("%w: filter, at byte %d: %s", colstore.ErrInvalid, at.offset+1, fmt.Sprintf(format, args...))
	}
	l.token, l.next = token{}, len(l.text)
}

// advance returns the present token and moves on.
func (l *lexer) advance() token {
	passed := l.token
	rest := strings.TrimLeftFunc(l.text[l.next:], unicode.IsSpace)
	l.token = token{offset: len(l.text) - len(rest)}
	size := 0
	switch first, _ := utf8.DecodeRuneInString(rest); {
	case rest == "":
	case first == '\'':
		if size = quotedSize(rest); size == 0 {
			l.fail(l.token, "this quote is never closed")
			return passed
		}
		l.token.kind, l.token.text = quotedToken, strings.ReplaceAll(rest[1:size-1], "''", "'")
	case isWordPart(first):
		size = len(rest) - len(strings.TrimLeftFunc(rest, isWordPart))
		l.token.kind, l.token.text = wordToken, rest[:size]
	case strings.ContainsRune("(),", first):
		size = 1
		l.token.kind, l.token.text = symbolToken, rest[:size]
	case strings.ContainsRune(operatorParts, first):
		size = len(rest) - len(strings.TrimLeft(rest, operatorParts))
		l.token.kind, l.token.text = symbolToken, rest[:size]
	case unicode.Is(unicode.Quotation_Mark, first):
		l.fail(l.token, "use straight single quotes, not %c", first)
		return passed
	default:
		l.fail(l.token, "unexpected %q", first)
		return passed
	}
	l.next = l.token.offset + size
	return passed
}

const operatorParts = "<=>!"

func isWordPart(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.+-", r)
}

// quotedSize measures the literal that starts text, or is 0 if it does not end.
func quotedSize(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == '\'' {
			if i++; i == len(text) || text[i] != '\'' {
				return i
			}
		}
	}
	return 0
}

// accept passes over a keyword or symbol if it comes next.
func (l *lexer) accept(text string) bool {
	if !l.token.is(text) {
		return false
	}
	l.advance()
	return true
}

func (l *lexer) expect(text string) {
	if !l.accept(text) {
		l.fail(l.token, "expected %q, found %v", text, l.token)
	}
}
