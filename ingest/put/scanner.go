package put

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// A scanner cuts JSON into tokens, each the text of one whole value, without
// decoding them. It stops at the first syntax error: from then on every token
// is empty and every list is at its end.
type scanner struct {
	text   []byte
	at     int
	failed bool
	flat   []byte // the last flat object that uncheckedValue found
}

func (s *scanner) fail() { s.failed, s.at = true, len(s.text) }

// peek skips white space and returns the next byte, or zero at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// take consumes c if it comes next.
func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// enter steps over the opening bracket that comes next, and reports whether an
// element follows rather than the closing one.
func (s *scanner) enter(closing byte) bool {
	s.at++
	return !s.take(closing)
}

// more reports whether another element follows the one just read.
func (s *scanner) more(closing byte) bool {
	c := s.peek()
	if c != ',' && c != closing {
		s.fail()
		return false
	}
	s.at++
	return c == ','
}

// key returns the name of an object's member, and steps over the colon.
func (s *scanner) key() []byte {
	if s.peek() == '"' {
		if token := s.string(); s.take(':') {
			return token
		}
	}
	s.fail()
	return nil
}

// value returns the next value.
func (s *scanner) value() []byte {
	switch c := s.peek(); {
	case c == '"':
		return s.string()
	case c == '-' || isDigit(c):
		return s.number()
	}
	var token json.RawMessage // nothing that a common point holds
	if json.NewDecoder(bytes.NewReader(s.text[s.at:])).Decode(&token) != nil {
		s.fail()
		return nil
	}
	return s.cut(s.at + len(token))
}

// uncheckedValue is like value, but finds the end of a flat object with no
// look at what lies between its braces. If that is not valid JSON, the token
// is not either, and the caller must find out.
func (s *scanner) uncheckedValue() []byte {
	if s.peek() != '{' {
		return s.value()
	}
	if len(s.flat) > 0 && bytes.HasPrefix(s.text[s.at:], s.flat) {
		return s.cut(s.at + len(s.flat))
	}
	// Without escapes, a brace after an even number of quotes is in no string.
	inner, _, closed := bytes.Cut(s.text[s.at+1:], []byte("}"))
	if closed && bytes.Count(inner, []byte(`"`))%2 == 0 && bytes.IndexByte(inner, '\\') < 0 && bytes.IndexByte(inner, '{') < 0 {
		s.flat = s.cut(s.at + len(inner) + 2)
		return s.flat
	}
	start := s.at
	for more := s.enter('}'); more; more = s.more('}') {
		s.key()
		s.value()
	}
	return s.text[start:s.at]
}

// plain marks the bytes that stand for themselves in a string.
var plain = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return table
}()

func (s *scanner) string() []byte {
	text, escaped := s.text, false
	for i := s.at + 1; i < len(text); i++ {
		switch c := text[i]; {
		case plain[c]:
		case c == '\\':
			escaped = true
			i++
		case c == '"' && (!escaped || json.Valid(text[s.at:i+1])):
			return s.cut(i + 1)
		default:
			s.fail()
			return nil
		}
	}
	s.fail()
	return nil
}

func (s *scanner) number() []byte {
	text, first := s.text, s.at
	if text[first] == '-' {
		first++
	}
	end := skipDigits(text, first)
	valid := end == first+1 || end > first && text[first] != '0'
	if end < len(text) && text[end] == '.' {
		first, end = end+1, skipDigits(text, end+1)
		valid = valid && end > first
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		if end++; end < len(text) && (text[end] == '+' || text[end] == '-') {
			end++
		}
		first, end = end, skipDigits(text, end)
		valid = valid && end > first
	}
	if !valid {
		s.fail()
		return nil
	}
	return s.cut(end)
}

func (s *scanner) cut(end int) (token []byte) {
	token, s.at = s.text[s.at:end], end
	return token
}

func skipDigits(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isNested(token []byte) bool { return len(token) > 0 && (token[0] == '{' || token[0] == '[') }

// textOf returns what a token says: a string's content, nothing for null, and
// any other value as it is written.
func textOf(token []byte) []byte {
	switch {
	case len(token) == 0 || token[0] == 'n':
		return nil
	case token[0] != '"':
		return token
	}
	content := token[1 : len(token)-1]
	// The library would mend invalid UTF-8, which must stay to be refused.
	if bytes.IndexByte(content, '\\') < 0 || !utf8.Valid(content) {
		return content
	}
	var text string
	if err := json.Unmarshal(token, &text); err != nil {
		panic(fmt.Sprintf("put: the scanner passed the string %q: %v", token, err))
	}
	return []byte(text)
}
