package opentsdb

import (
	"bufio"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/halitedb/halite/colstore/column"
)

// output is text that is appended straight into a writer's free space.
type output struct {
	w       *bufio.Writer
	buf     []byte
	flushAt int
	err     error
}

func newOutput(w *bufio.Writer) *output {
	const room = 4 << 10 // what is appended between two calls of makeRoom, as a rule
	return &output{w: w, buf: w.AvailableBuffer(), flushAt: w.Size() - room}
}

// makeRoom sends the text if there is much, and reports whether the client still reads.
func (o *output) makeRoom() bool {
	if len(o.buf) > o.flushAt {
		o.err = o.flush()
	}
	return o.err == nil
}

func (o *output) flush() error {
	o.w.Write(o.buf)
	o.buf = o.buf[:0]
	return o.w.Flush()
}

type object = map[string]any

func appendJSON(dst []byte, v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // we encode only strings and finite numbers
	}
	return append(dst, text...)
}

// appendComma separates item i of a list from the one before.
func appendComma(dst []byte, i int) []byte {
	if i == 0 {
		return dst
	}
	return append(dst, ',')
}

func appendString(dst []byte, s string) []byte {
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return appendJSON(dst, s)
	}
	return append(append(append(dst, '"'), s...), '"')
}

// appendNumber writes an integer bare, and a float with a fraction or an
// exponent. What JSON has no number for becomes a string, as in OpenTSDB.
func appendNumber(dst []byte, n column.Number) []byte {
	if n.Kind == column.Int {
		return strconv.AppendInt(dst, int64(n.Bits), 10)
	}
	v := n.Float()
	switch abs := math.Abs(v); {
	case abs < 1e15 && abs == float64(int64(abs)):
		if math.Signbit(v) {
			dst = append(dst, '-')
		}
		return append(strconv.AppendInt(dst, int64(abs), 10), ".0"...)
	case abs < 1e15 && abs >= 1e-6:
		return strconv.AppendFloat(dst, v, 'f', -1, 64)
	case math.IsNaN(v):
		return append(dst, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(dst, `"-Infinity"`...)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, 64)
}
