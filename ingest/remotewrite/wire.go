package remotewrite

import (
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// A tag is a protobuf field's number times eight, plus its wire type.
type tag uint64

const (
	varint    = tag(protowire.VarintType)
	fixed64   = tag(protowire.Fixed64Type)
	delimited = tag(protowire.BytesType)
)

// A message is a cursor over the fields of a protobuf message.
type message struct {
	rest []byte
	err  error

	// The current field. Its content is in data if it is delimited, and in
	// number if it is a varint or fixed64.
	tag    tag
	data   []byte
	number uint64
}

// next moves to the next field, and reports false at the end or on an error.
func (m *message) next() bool {
	b := m.rest
	if len(b) == 0 {
		return false
	}
	// Most fields are delimited, with a tag of one byte and a length of up to two.
	if len(b) > 2 && b[0]&0x87 == byte(delimited) && b[0] > 7 && b[1]&b[2] < 0x80 {
		start, size := 2, int(b[1])
		if size >= 0x80 {
			start, size = 3, size&0x7f|int(b[2])<<7
		}
		if end := start + size; end <= len(b) {
			m.tag, m.data, m.rest = tag(b[0]), b[start:end], b[end:]
			return true
		}
	}
	if len(b) > 1 && b[0]&0x87 == byte(varint) && b[0] > 7 && b[1] < 0x80 {
		m.tag, m.number, m.rest = tag(b[0]), uint64(b[1]), b[2:]
		return true
	}
	return m.nextOfAnyShape()
}

func (m *message) nextOfAnyShape() bool {
	number, wireType, n := protowire.ConsumeTag(m.rest)
	if n >= 0 {
		m.tag, m.rest = tag(protowire.EncodeTag(number, wireType)), m.rest[n:]
		switch tag(wireType) {
		case delimited:
			m.data, n = protowire.ConsumeBytes(m.rest)
		case varint:
			m.number, n = protowire.ConsumeVarint(m.rest)
		case fixed64:
			m.number, n = protowire.ConsumeFixed64(m.rest)
		default:
			n = protowire.ConsumeFieldValue(number, wireType, m.rest)
		}
	}
	if n < 0 {
		m.rest, m.err = nil, protowire.ParseError(n)
		return false
	}
	m.rest = m.rest[n:]
	return true
}

// shortField splits off b's first field if that has this tag and a length of one
// byte. Otherwise data is nil and rest is b. Unlike a message, it is inlined.
func shortField(b []byte, t tag) (data, rest []byte) {
	if len(b) < 2 || tag(b[0]) != t || b[1] >= 0x80 || int(b[1])+2 > len(b) {
		return nil, b
	}
	return b[2 : 2+b[1]], b[2+b[1]:]
}

// shortVarint decodes the number that b starts with, if that has one byte or two.
// Otherwise size is zero.
func shortVarint(b []byte) (v uint32, size int) {
	if len(b) > 0 && b[0] < 0x80 {
		return uint32(b[0]), 1
	}
	if len(b) > 1 && b[1] < 0x80 {
		return uint32(b[0]&0x7f) | uint32(b[1])<<7, 2
	}
	return 0, 0
}

// appendPacked adds the numbers in the current field, packed or not, to a packed list.
func (m *message) appendPacked(dst []byte) []byte {
	if m.tag&7 == varint {
		return protowire.AppendVarint(dst, m.number)
	}
	if n := len(m.data); n > 0 && m.data[n-1] >= 0x80 {
		m.rest, m.err = nil, io.ErrUnexpectedEOF
	}
	return append(dst, m.data...)
}

// skip passes over a field that the caller does not know, unless it has the
// number of a known one. To skip that would lose data in silence.
func (m *message) skip(known ...tag) {
	for _, want := range known {
		if want>>3 == m.tag>>3 {
			m.rest, m.err = nil, fmt.Errorf("field %d has wire type %d, not %d", want>>3, m.tag&7, want&7)
		}
	}
}
