package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	bufferSize    = 256 << 10
	byteOrderMark = "\ufeff"

	// Bounds on how far Ahead looks.
	aheadLines = 50_000
	aheadBytes = 4 << 20
)

// A Line has no line end.
type Line struct {
	Text    []byte
	Number  int
	TooLong bool // Text is only the first part

	gap string // what was dropped between the line before and Text
}

// IsRemark reports whether the line is blank or starts with #.
func (l Line) IsRemark() bool {
	for _, c := range l.Text {
		if c != ' ' && c != '\t' {
			return c == '#'
		}
	}
	return true
}

// Lines splits text at LF, CRLF or CR, and skips what a line has beyond a limit.
type Lines struct {
	Line // the current one; valid until the next call of Next

	src     *bufio.Reader
	limit   int
	ahead   []Line
	text    []byte
	read    int // lines begun
	err     error
	afterCR bool
}

// NewLines returns Lines that keep up to limit bytes of each line of src.
func NewLines(src io.Reader, limit int) *Lines {
	return &Lines{src: bufio.NewReaderSize(src, bufferSize), limit: limit}
}

// Next moves to the next line. One that an error cut short is not returned.
func (r *Lines) Next() bool {
	if len(r.ahead) > 0 {
		r.Line, r.ahead = r.ahead[0], r.ahead[1:]
		return true
	}
	return r.scan(&r.Line)
}

// Err returns the error that ended the text early, if any.
func (r *Lines) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// Ahead returns the lines that come next, as many as it takes to judge a file by.
// It ends the life of the current line.
func (r *Lines) Ahead() []Line {
	for n, size := 0, 0; n < aheadLines && size < aheadBytes && len(r.peek(n+1)) > n; n++ {
		size += len(r.ahead[n].Text)
	}
	return r.ahead
}

// More reports whether there may be lines beyond those that Ahead returned.
func (r *Lines) More() bool { return r.err == nil }

// replay returns Lines that give only those passed, for a trial that consumes nothing of r.
func (r *Lines) replay(lines []Line) *Lines { return &Lines{ahead: lines, limit: r.limit, err: io.EOF} }

// StartsWith reports whether the next line has a prefix.
func (r *Lines) StartsWith(prefix string) bool {
	next := r.peek(1)
	return len(next) > 0 && bytes.HasPrefix(next[0].Text, []byte(prefix))
}

// SetLimit changes how many bytes are kept of the lines not yet looked at.
func (r *Lines) SetLimit(limit int) { r.limit = limit }

// TooLongError is the fault of a line that is TooLong.
func (r *Lines) TooLongError() error {
	return fmt.Errorf("the line is longer than the limit of %d bytes", r.limit)
}

// peek returns at least n coming lines, if there are so many.
func (r *Lines) peek(n int) []Line {
	for line := (Line{}); len(r.ahead) < n && r.scan(&line); {
		line.Text = bytes.Clone(line.Text)
		r.ahead = append(r.ahead, line)
	}
	return r.ahead
}

func (r *Lines) scan(line *Line) bool {
	if r.err != nil {
		return false
	}
	r.read++
	*line = Line{Text: r.text[:0], Number: r.read, gap: "\n"}
	if r.afterCR {
		line.gap = "\r"
	}
	for ended := false; !ended; {
		if _, r.err = r.src.Peek(1); r.err != nil {
			if r.Err() != nil || len(line.Text) == 0 {
				return false
			}
			break
		}
		// A short look ahead keeps the search for the absent kind of line end cheap.
		text, _ := r.src.Peek(min(r.src.Buffered(), 4<<10))
		afterCR := r.afterCR
		if r.afterCR = false; afterCR && text[0] == '\n' {
			_, _ = r.src.Discard(1)
			line.gap = "\r\n"
			continue
		}
		part, _, atLF := bytes.Cut(text, []byte("\n"))
		part, _, r.afterCR = bytes.Cut(part, []byte("\r"))
		room := r.limit - len(line.Text)
		line.Text, line.TooLong = append(line.Text, part[:min(room, len(part))]...), line.TooLong || len(part) > room
		_, _ = r.src.Discard(min(len(part)+1, len(text)))
		ended = atLF || r.afterCR
	}
	// Joining files leaves their byte order marks in the middle.
	r.text = line.Text
	if text, marked := bytes.CutPrefix(line.Text, []byte(byteOrderMark)); marked {
		line.Text, line.gap = text, line.gap+byteOrderMark
	}
	return true
}
