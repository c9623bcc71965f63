package promapi

import (
	"bufio"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/prometheus/prometheus/model/labels"
)

// encoder appends JSON straight into a writer's free space. After the first
// failed write it sends nothing more, and lists end early.
type encoder struct {
	w       *bufio.Writer
	buf     []byte
	flushAt int // length of buf, short enough that one more item seldom outgrows it
	err     error
}

func newEncoder(w *bufio.Writer) *encoder {
	return &encoder{w: w, buf: w.AvailableBuffer(), flushAt: w.Size() * 7 / 8}
}

func (e *encoder) flush() error {
	e.w.Write(e.buf)
	e.err = e.w.Flush()
	e.buf = e.w.AvailableBuffer()
	return e.err
}

// more is called between items. It makes room, and reports whether to go on.
func (e *encoder) more() bool {
	if len(e.buf) >= e.flushAt {
		_ = e.flush() // kept in e.err
	}
	return e.err == nil
}

func (e *encoder) raw(s string) { e.buf = append(e.buf, s...) }

func (e *encoder) string(s string) { e.buf = appendString(e.buf, s) }

func list[E any](e *encoder, items []E, encode func(E)) {
	e.raw("[")
	for i := 0; i < len(items) && e.more(); i++ {
		if i > 0 {
			e.raw(",")
		}
		encode(items[i])
	}
	e.raw("]")
}

func (e *encoder) optionalStrings(field string, items []string) {
	if len(items) > 0 {
		e.raw(field)
		list(e, items, e.string)
	}
}

func (e *encoder) labels(ls labels.Labels) {
	e.raw("{")
	empty := len(e.buf)
	ls.Range(func(l labels.Label) {
		if len(e.buf) > empty {
			e.raw(",")
		}
		e.buf = appendString(append(appendString(e.buf, l.Name), ':'), l.Value)
	})
	e.raw("}")
}

func appendString(dst []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s) // a string cannot fail
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), s...), '"')
}

// appendTime writes milliseconds as seconds, with three decimals or none.
func appendTime(dst []byte, t int64) []byte {
	ms := uint64(t)
	if t < 0 {
		dst, ms = append(dst, '-'), -ms
	}
	dst = strconv.AppendUint(dst, ms/1000, 10)
	if ms %= 1000; ms != 0 {
		dst = append(dst, '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10))
	}
	return dst
}

// appendFloat writes the shortest text that reads back as v, with an exponent
// only below 1e-6 and from 1e21.
//
// No two decimals of up to 15 digits share a float64. So if such a decimal
// equals v it is the shortest, and integer formatting can write it.
func appendFloat(dst []byte, v float64) []byte {
	abs := math.Abs(v)
	if whole := int64(v); abs < 1e15 && math.Float64bits(float64(whole)) == math.Float64bits(v) {
		return strconv.AppendInt(dst, whole, 10)
	}
	if abs != 0 && (abs < 1e-6 || abs >= 1e21) {
		return strconv.AppendFloat(dst, v, 'e', -1, 64)
	}
	if millionths := int64(abs*1e6 + 0.5); abs != 0 && abs < 1e9 && float64(millionths)/1e6 == abs {
		if v < 0 {
			dst = append(dst, '-')
		}
		dst = append(strconv.AppendInt(dst, millionths/1e6, 10), '.')
		for rest := millionths % 1e6; rest != 0; rest = rest % 1e5 * 10 {
			dst = append(dst, byte('0'+rest/1e5))
		}
		return dst
	}
	return strconv.AppendFloat(dst, v, 'f', -1, 64)
}
