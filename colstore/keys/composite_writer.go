package keys

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
)

// kind is a part's type, and the byte that begins it.
type kind byte

const (
	bytesKind  kind = 'b'
	floatKind  kind = 'f'
	intKind    kind = 'i'
	stringKind kind = 's'
	timeKind   kind = 't'
	uintKind   kind = 'u'
)

// A text's terminator sorts below an escaped zero, so a text sorts before its
// extensions. No part begins another, so inverting a part's bits reverses its order.
const (
	escapedZero = "\x00\xff"
	terminator  = "\x00\x01"
	signBit     = 1 << 63
)

// Part is one value of a composite key. It ascends unless made with [Part.Desc].
type Part struct {
	kind   kind
	desc   bool
	nanos  uint32
	number uint64 // in a form that sorts unsigned
	text   string
}

// String is a part that sorts by the bytes of s, which may be any.
func String(s string) Part { return Part{kind: stringKind, text: s} }

// Bytes is a part that sorts by the bytes of b, which may be any.
func Bytes(b []byte) Part { return Part{kind: bytesKind, text: string(b)} }

// Int is a signed integer part.
func Int(n int64) Part { return Part{kind: intKind, number: uint64(n) ^ signBit} }

// Uint is an unsigned integer part.
func Uint(n uint64) Part { return Part{kind: uintKind, number: n} }

// Float is a part that sorts as cmp.Compare does: both zeros are one value, and so
// are all NaNs, which come first.
func Float(f float64) Part {
	p := Part{kind: floatKind}
	if f >= 0 {
		p.number = math.Float64bits(f) | signBit
	} else if f < 0 {
		p.number = ^math.Float64bits(f)
	}
	return p
}

// Time is an instant, to the nanosecond. Its zone is not kept.
func Time(t time.Time) Part {
	return Part{kind: timeKind, number: uint64(t.Unix()) ^ signBit, nanos: uint32(t.Nanosecond())}
}

// Desc returns the part with its order reversed: greatest, or newest, first.
func (p Part) Desc() Part {
	p.desc = true
	return p
}

// Encode returns the composite key of the parts.
func Encode(parts ...Part) []byte {
	size := 0
	for _, p := range parts {
		size += 1 + max(len(p.text)+len(terminator), timeSize)
	}
	return Append(make([]byte, 0, size), parts...)
}

// Append adds parts to the end of a key. It allocates only if dst must grow.
func Append(dst []byte, parts ...Part) []byte {
	for _, p := range parts {
		start := len(dst)
		dst = append(dst, byte(p.kind))
		switch {
		case p.isText():
			dst = append(appendEscaped(dst, p.text), terminator...)
		case p.kind == timeKind:
			dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, p.number), p.nanos)
		default:
			dst = binary.BigEndian.AppendUint64(dst, p.number)
		}
		if p.desc {
			for i := start; i < len(dst); i++ {
				dst[i] = ^dst[i]
			}
		}
	}
	return dst
}

func (p Part) isText() bool { return p.kind == stringKind || p.kind == bytesKind }

func appendEscaped(dst []byte, text string) []byte {
	for {
		before, after, found := strings.Cut(text, "\x00")
		if dst = append(dst, before...); !found {
			return dst
		}
		dst, text = append(dst, escapedZero...), after
	}
}
