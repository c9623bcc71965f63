// Package wire is the form in which the nodes of a cluster send each other the
// parts of questions about series, and of their answers. docs/formats/queries.md
// gives the bytes. Package tsdb builds the values of its cells from the same numbers
// and texts, so those forms are stored too.
//
// Each Append function has a method of [Decoder] that undoes it; for numbers, use
// those of encoding/binary.
//
// Invariants:
//   - No input makes a Decoder panic, or allocate more than in proportion to it.
//   - Strings and labels share the input's memory, which must never change again.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"unsafe"

	"github.com/halitedb/halite/colstore/column"
)

// ErrMalformed reports a message that this package cannot have written.
var ErrMalformed = errors.New("malformed message from another node")

// Decoder reads the parts of a message in turn. After a failure it gives zeros,
// so that one call of Finish checks them all.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder returns a Decoder that takes over message.
func NewDecoder(message []byte) *Decoder { return &Decoder{rest: message} }

// Fail marks the message as malformed.
func (d *Decoder) Fail() { d.rest, d.failed = nil, true }

// More reports whether some of the message is unread.
func (d *Decoder) More() bool { return len(d.rest) > 0 }

// Err returns ErrMalformed if anything read so far was.
func (d *Decoder) Err() error {
	if d.failed {
		return ErrMalformed
	}
	return nil
}

// Finish is Err that also demands that the message was read to its end.
func (d *Decoder) Finish() error {
	if d.More() {
		d.Fail()
	}
	return d.Err()
}

// Uvarint undoes binary.AppendUvarint.
func (d *Decoder) Uvarint() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.Fail()
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// Varint undoes binary.AppendVarint.
func (d *Decoder) Varint() int64 {
	v := d.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Varints is Varint for each element of dst.
func (d *Decoder) Varints(dst []int64) {
	rest := d.rest
	for i := range dst {
		v, n := binary.Varint(rest)
		if n <= 0 {
			d.Fail()
			return
		}
		dst[i], rest = v, rest[n:]
	}
	d.rest = rest
}

// AppendInt adds a number that is not negative, such as a length or an index.
func AppendInt(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// Int undoes AppendInt for a number of at most limit.
func (d *Decoder) Int(limit int) int {
	n := d.Uvarint()
	if limit < 0 || n > uint64(limit) {
		d.Fail()
		return 0
	}
	return int(n)
}

// Len undoes AppendInt for the length of a list whose elements take a byte at least.
func (d *Decoder) Len() int { return d.Count(d.Uvarint()) }

// Count is Len for a length that is known from elsewhere.
func (d *Decoder) Count(n uint64) int {
	if n > uint64(len(d.rest)) {
		d.Fail()
		return 0
	}
	return int(n)
}

// Take returns the next n bytes, or nil if there are fewer.
func (d *Decoder) Take(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.Fail()
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

// Rest returns all that is unread.
func (d *Decoder) Rest() []byte { return d.Take(len(d.rest)) }

// AppendBool adds one byte.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// Bool undoes AppendBool.
func (d *Decoder) Bool() bool { return d.Int(1) == 1 }

// AppendFloat adds f, bit for bit.
func AppendFloat(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// Float undoes AppendFloat.
func (d *Decoder) Float() float64 {
	if bits := d.Take(8); bits != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(bits))
	}
	return 0
}

// AppendText adds a string, or bytes, after its length.
func AppendText[T string | []byte](dst []byte, text T) []byte {
	return append(AppendInt(dst, len(text)), text...)
}

// Bytes undoes AppendText.
func (d *Decoder) Bytes() []byte { return d.Take(d.Len()) }

// Text undoes AppendText.
func (d *Decoder) Text() string {
	text := d.Bytes()
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// AppendList adds the length of list, and then each element.
func AppendList[T any](dst []byte, list []T, add func([]byte, T) []byte) []byte {
	dst = AppendInt(dst, len(list))
	for _, element := range list {
		dst = add(dst, element)
	}
	return dst
}

// List undoes AppendList. An empty list is nil.
func List[T any](d *Decoder, next func(*Decoder) T) []T {
	n := d.Len()
	if n == 0 {
		return nil
	}
	list := make([]T, n)
	for i := 0; i < n && !d.failed; i++ {
		list[i] = next(d)
	}
	if d.failed {
		return nil
	}
	return list
}

// AppendTexts adds a list of strings.
func AppendTexts(dst []byte, list []string) []byte { return AppendList(dst, list, AppendText) }

// Texts undoes AppendTexts.
func (d *Decoder) Texts() []string { return List(d, (*Decoder).Text) }

// AppendSpan adds both ends of a span.
func AppendSpan(dst []byte, span column.Span) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, span.From), span.To)
}

// Span undoes AppendSpan.
func (d *Decoder) Span() column.Span { return column.Span{From: d.Varint(), To: d.Varint()} }
