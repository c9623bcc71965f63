package tsdb

import (
	"encoding/binary"
	"math"
)

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// cellDecoder reads the parts of a cell's value. After a failure it gives zeros.
type cellDecoder struct {
	rest   []byte
	failed bool
}

func (c *cellDecoder) fail() { c.rest, c.failed = nil, true }

// finish reports whether the value was sound, and was read to its end.
func (c *cellDecoder) finish() error {
	if c.failed || len(c.rest) > 0 {
		return errMalformedCell
	}
	return nil
}

func (c *cellDecoder) uvarint() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

func (c *cellDecoder) varint() int64 {
	v := c.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (c *cellDecoder) float() float64 {
	if len(c.rest) < 8 {
		c.fail()
		return 0
	}
	bits := binary.BigEndian.Uint64(c.rest)
	c.rest = c.rest[8:]
	return math.Float64frombits(bits)
}

func (c *cellDecoder) field() string {
	n := c.uvarint()
	if n > uint64(len(c.rest)) {
		c.fail()
		return ""
	}
	field := string(c.rest[:n])
	c.rest = c.rest[n:]
	return field
}

// listOf makes room for n elements, each of which takes a byte at least.
func listOf[T any](c *cellDecoder, n uint64) []T {
	if n > uint64(len(c.rest)) {
		c.fail()
	}
	if n == 0 || c.failed {
		return nil
	}
	return make([]T, n)
}
