package cli

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// lineReader splits text at LF, CRLF or CR, and skips what a line has beyond a limit.
type lineReader struct {
	src   *bufio.Reader
	limit int

	line    []byte // without its end; valid until the next call of next
	number  int
	tooLong bool // line is only the first part
	err     error
	afterCR bool
}

func newLineReader(src io.Reader, limit int) *lineReader {
	return &lineReader{src: bufio.NewReaderSize(src, 256<<10), limit: limit}
}

// next moves to the next line. One that an error cut short is not returned.
func (r *lineReader) next() bool {
	r.line, r.tooLong = r.line[:0], false
	r.number++
	for {
		if _, err := r.src.Peek(1); err != nil {
			if errors.Is(err, io.EOF) {
				return len(r.line) > 0
			}
			r.err = err
			return false
		}
		// A short look ahead keeps the search for the absent kind of line end cheap.
		text, _ := r.src.Peek(min(r.src.Buffered(), 4<<10))
		afterCR := r.afterCR
		if r.afterCR = false; afterCR && text[0] == '\n' {
			_, _ = r.src.Discard(1)
			continue
		}
		part, _, atLF := bytes.Cut(text, []byte("\n"))
		part, _, r.afterCR = bytes.Cut(part, []byte("\r"))
		room := r.limit - len(r.line)
		r.line, r.tooLong = append(r.line, part[:min(room, len(part))]...), r.tooLong || len(part) > room
		_, _ = r.src.Discard(min(len(part)+1, len(text)))
		if atLF || r.afterCR {
			return true
		}
	}
}
