package point

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/ingest"
)

const (
	maxSeconds = math.MaxUint32 // a larger timestamp is in milliseconds
	maxMillis  = 9_999_999_999_999

	// Any number of this many digits is exact in a float64, as are the powers
	// of ten up to it, so dividing the two rounds correctly.
	exactDigits = 15

	// eachByte times a byte is a word of eight such bytes.
	eachByte = 0x0101_0101_0101_0101
)

// ParseTimestamp reads seconds, milliseconds or SECONDS.mmm, and returns
// milliseconds.
func ParseTimestamp(text []byte) (int64, error) {
	if len(text) >= 8 && len(text) <= 13 {
		head, ok := eightDigits(text)
		if t, n := digits(head, text[8:]); ok && 8+n == len(text) && t > 0 {
			return toMillis(t), nil
		}
	}

	whole, fraction, dotted := bytes.Cut(text, []byte("."))
	t, err := strconv.ParseInt(string(whole), 10, 64)
	millis, n := digits(0, fraction)
	switch {
	case errors.Is(err, strconv.ErrSyntax) || n < len(fraction):
		return 0, invalidNumber(text, ".")
	case t <= 0:
		return 0, ingest.Refuse(ReasonInvalidTimestamp, "invalid timestamp: %s", ingest.Excerpt(text))
	case t > maxMillis, dotted && (t > maxSeconds || n == 0 || n > 3):
		return 0, ingest.Refuse(ReasonInvalidTimestamp,
			"bad timestamp=%s (want seconds, seconds with up to 3 decimals, or milliseconds)", ingest.Excerpt(text))
	}
	return toMillis(t) + millis*int64(math.Pow10(3-n)), nil
}

func toMillis(t int64) int64 {
	if t <= maxSeconds {
		return t * 1000
	}
	return t
}

// ParseValue reads a finite float if text has a point or an exponent, and
// otherwise an int64.
func ParseValue(text []byte) (column.Number, error) {
	unsigned, sign := text, int64(1)
	if len(text) > 0 && text[0] == '-' {
		unsigned, sign = text[1:], -1
	}
	whole, n := digits(0, unsigned)
	switch {
	case n == 0 || n > 18:
	case n == len(unsigned):
		return column.IntNumber(sign * whole), nil
	case unsigned[n] == '.' && len(unsigned) <= exactDigits+1:
		if scaled, places := digits(whole, unsigned[n+1:]); n+1+places == len(unsigned) {
			return column.FloatNumber(float64(sign) * float64(scaled) / math.Pow10(places)), nil
		}
	}
	return parseLongValue(text)
}

func parseLongValue(text []byte) (column.Number, error) {
	isFloat := false
	for _, c := range text {
		switch {
		case '0' <= c && c <= '9', c == '+', c == '-':
		case c == '.', c == 'e', c == 'E':
			isFloat = true
		default: // strconv would take hexadecimal, NaN and infinities
			return column.Number{}, invalidNumber(text, ".eE+-")
		}
	}
	if isFloat {
		f, err := strconv.ParseFloat(string(text), 64)
		return column.FloatNumber(f), conversionError(text, err)
	}
	i, err := strconv.ParseInt(string(text), 10, 64)
	return column.IntNumber(i), conversionError(text, err)
}

func conversionError(text []byte, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return ingest.Refuse(ReasonInvalidNumber, "Overflow in %s", ingest.Excerpt(text))
	}
	return invalidNumber(text, "")
}

// digits appends to v the decimal digits that text starts with, and counts
// them. The result wraps around if it does not fit.
func digits(v int64, text []byte) (int64, int) {
	for i, c := range text {
		if c -= '0'; c > 9 {
			return v, i
		}
		v = v*10 + int64(c)
	}
	return v, len(text)
}

// eightDigits reads the first eight bytes of text at once, as decimal digits.
func eightDigits(text []byte) (v int64, ok bool) {
	word := binary.LittleEndian.Uint64(text) ^ '0'*eachByte
	ok = (word|(word+6*eachByte))&(0xf0*eachByte) == 0
	word = (word*10 + word>>8) & 0x00ff_00ff_00ff_00ff
	word = (word*100 + word>>16) & 0x0000_ffff_0000_ffff
	return int64(uint32(word*10000 + word>>32)), ok
}

// invalidNumber blames the first character after the sign that is neither a
// digit nor one of allowed, or else the last character.
func invalidNumber(text []byte, allowed string) error {
	if len(text) == 0 {
		return ingest.Refuse(ReasonMissingField, "Empty value")
	}
	rest := bytes.TrimLeft(bytes.TrimLeft(text, "+-"), "0123456789"+allowed)
	if len(rest) == 0 {
		rest = text[len(text)-1:]
	}
	_, size := utf8.DecodeRune(rest)
	return ingest.Refuse(ReasonInvalidNumber, "Invalid character '%s' in %s", ingest.Excerpt(rest[:size]), ingest.Excerpt(text))
}
