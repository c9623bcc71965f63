package fuzzkit

import "strings"

// A piece is a part of a text that can give way to another of its kind. Pieces nest.
type piece struct {
	kind       kind
	start, end int
}

// kind is number or word; the quote or bracket that opens a piece; or, for an item
// of a list, the list's separator.
type kind byte

const (
	number kind = '0'
	word   kind = 'a'
)

const separators = ",&\n"

func (k kind) isItem() bool { return strings.IndexByte(separators, byte(k)) >= 0 }

// kindOf returns number or word for a byte of one, and any other byte as it is.
func kindOf(c byte) kind {
	switch {
	case '0' <= c && c <= '9':
		return number
	case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '_':
		return word
	}
	return kind(c)
}

var closers = map[kind]kind{'(': ')', '[': ']', '{': '}', '"': '"', '\'': '\''}

// piecesOf knows no grammar, so that it serves JSON, URLs, CSV and query languages alike.
func piecesOf(text string) []piece {
	s := splitter{text: text}
	s.list(0)
	return s.pieces
}

type splitter struct {
	text   string
	at     int
	pieces []piece
}

// list reads up to a closer, and past it. With none, it reads to the end.
func (s *splitter) list(closer kind) {
	// An item of a line ends with the line, so each separator has a start of its own.
	starts, last := [len(separators)]int{s.at, s.at, s.at}, 0
	endItem := func(level, end int) {
		if starts[level] < end {
			s.pieces = append(s.pieces, piece{kind(separators[level]), starts[level], end})
		}
		for lower := range level + 1 {
			starts[lower] = end + 1
		}
	}
	for s.at < len(s.text) {
		start, k := s.at, kindOf(s.text[s.at])
		s.at++
		switch {
		case k == closer && closer != 0:
			if closer != '"' && closer != '\'' {
				endItem(last, start)
			}
			return
		case k.isItem():
			last = strings.IndexByte(separators, byte(k))
			endItem(last, start)
		case k == number || k == word:
			for s.at < len(s.text) && kindOf(s.text[s.at]) == k {
				s.at++
			}
			s.pieces = append(s.pieces, piece{k, start, s.at})
		case closers[k] != 0:
			s.list(closers[k])
			s.pieces = append(s.pieces, piece{k, start, s.at})
		}
	}
	endItem(last, len(s.text))
}
