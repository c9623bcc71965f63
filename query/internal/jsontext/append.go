package jsontext

import (
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"
)

// AppendValue adds what encoding/json makes of v, which must be able to encode it.
func AppendValue(dst []byte, v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	if dst == nil { // which spares a large answer a copy
		return text
	}
	return append(dst, text...)
}

// AppendComma separates item i of a list from the one before.
func AppendComma(dst []byte, i int) []byte {
	if i == 0 {
		return dst
	}
	return append(dst, ',')
}

// StringSize is about the most bytes that s takes in JSON, where an escape has up to six.
func StringSize(s string) int {
	size := len(s) + len(`""`)
	for i := range len(s) {
		switch c := s[i]; {
		case c < ' ', c == '<', c == '>', c == '&':
			size += 5
		case c == '"', c == '\\':
			size++
		}
	}
	return size
}

// AppendString adds s in quotes, with U+FFFD for bytes that are not UTF-8.
func AppendString(dst []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			return AppendValue(dst, s)
		}
	}
	return append(append(append(dst, '"'), s...), '"')
}

// AppendFloat writes the shortest text that reads back as v, with an exponent
// only below 1e-6 and from 1e21. JSON has no number for NaN, +Inf and -Inf.
//
// No two decimals of up to 15 digits share a float64. So if such a decimal
// equals v it is the shortest, and integer formatting can write it.
func AppendFloat(dst []byte, v float64) []byte {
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
