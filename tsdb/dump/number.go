package dump

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/prometheus/model/value"
	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/colstore/column"
)

// nanPrefix comes before the bits, in hexadecimal, of a NaN that has no name.
const nanPrefix = "NaN:"

// namedFloats are the floats for which JSON has no number.
var namedFloats = []struct {
	name string
	bits uint64
}{
	{"stale", value.StaleNaN},
	{"NaN", value.NormalNaN},
	{"+Inf", math.Float64bits(math.Inf(1))},
	{"-Inf", math.Float64bits(math.Inf(-1))},
}

func appendInt(dst []byte, i int64) []byte { return strconv.AppendInt(dst, i, 10) }

// appendFloat always writes a point or an exponent, which tells a float from an integer.
func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case size < 1e15 && size == math.Trunc(size):
		if math.Signbit(f) {
			dst = append(dst, '-')
		}
		return append(appendInt(dst, int64(size)), ".0"...)
	case 1e-5 <= size && size < 1e15:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	case size <= math.MaxFloat64:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	for _, named := range namedFloats {
		if named.bits == math.Float64bits(f) {
			return strconv.AppendQuote(dst, named.name)
		}
	}
	return fmt.Appendf(dst, `"%s%016x"`, nanPrefix, math.Float64bits(f))
}

// number reads a sample's value, which is an integer if it is spelled as one.
func (d *Decoder) number(v *fastjson.Value) column.Number {
	if v.Type() == fastjson.TypeNumber && !slices.ContainsFunc(d.spelling(v), marksFloat) {
		return column.IntNumber(d.int(v))
	}
	return column.FloatNumber(d.float(v))
}

func marksFloat(c byte) bool { return c > '9' || c == '.' }

func (d *Decoder) float(v *fastjson.Value) float64 {
	if v.Type() != fastjson.TypeString {
		f, err := strconv.ParseFloat(string(d.spelling(v)), 64)
		if err != nil {
			d.refuse(v, "a number that fits a float64")
		}
		return f
	}
	text := v.GetStringBytes()
	for _, named := range namedFloats {
		if named.name == string(text) {
			return math.Float64frombits(named.bits)
		}
	}
	digits, prefixed := bytes.CutPrefix(text, []byte(nanPrefix))
	bits, err := strconv.ParseUint(string(digits), 16, 64)
	if !prefixed || err != nil || !math.IsNaN(math.Float64frombits(bits)) {
		d.refuse(v, `a number, "stale", "NaN", "+Inf", "-Inf" or "NaN:" and a NaN's bits`)
	}
	return math.Float64frombits(bits)
}

func (d *Decoder) int(v *fastjson.Value) int64 {
	i, err := v.Int64()
	if err != nil {
		d.refuse(v, "an integer that fits an int64")
	}
	return i
}

func (d *Decoder) uint(v *fastjson.Value) uint64 {
	u, err := v.Uint64()
	if err != nil {
		d.refuse(v, "an integer that fits a uint64")
	}
	return u
}

func (d *Decoder) intBetween(v *fastjson.Value, least, most int64) int64 {
	i := d.int(v)
	if i < least || i > most {
		d.refuse(v, fmt.Sprintf("an integer from %d to %d", least, most))
	}
	return i
}
