// Package wire has the primitives that the store's formats share: varints,
// length-prefixed bytes and the checksum.
package wire

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// The ways in which stored bytes can be wrong.
var (
	ErrMalformed = errors.New("malformed contents")
	ErrChecksum  = errors.New("checksum mismatch")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum continues the CRC-32C seed over data.
func Checksum(seed uint32, data []byte) uint32 { return crc32.Update(seed, castagnoli, data) }

// AppendBytes adds b to dst after its length.
func AppendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// sharedPrefix returns how many leading bytes a and b have in common.
func sharedPrefix(a, b []byte) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return i
		}
	}
	return n
}

// AppendAfter adds b to dst as its difference from previous: the length of
// their shared prefix, then the rest of b.
func AppendAfter(dst, previous, b []byte) []byte {
	shared := sharedPrefix(previous, b)
	return AppendBytes(binary.AppendUvarint(dst, uint64(shared)), b[shared:])
}

// Decoder reads values off the front of a buffer. After the first failure it
// returns zeros, so a caller checks Err once, at the end.
type Decoder struct {
	buf    []byte
	at     int
	failed bool
}

// NewDecoder returns a Decoder of buf. What it returns points into buf.
func NewDecoder(buf []byte) Decoder { return Decoder{buf: buf} }

// Len returns the number of bytes left.
func (d *Decoder) Len() int { return len(d.buf) - d.at }

// Fail marks the buffer as malformed.
func (d *Decoder) Fail() { d.at, d.failed = len(d.buf), true }

// Err returns ErrMalformed if any read has failed.
func (d *Decoder) Err() error {
	if d.failed {
		return ErrMalformed
	}
	return nil
}

// Byte reads one byte.
func (d *Decoder) Byte() byte {
	if d.at >= len(d.buf) {
		d.failed = true
		return 0
	}
	d.at++
	return d.buf[d.at-1]
}

// Uvarint reads an unsigned varint.
func (d *Decoder) Uvarint() uint64 {
	if d.at < len(d.buf) && d.buf[d.at] < 0x80 {
		d.at++
		return uint64(d.buf[d.at-1])
	}
	v, n := binary.Uvarint(d.buf[d.at:])
	if n <= 0 {
		d.Fail()
		return 0
	}
	d.at += n
	return v
}

// Varint reads a zigzag varint.
func (d *Decoder) Varint() int64 { return Unzigzag(d.Uvarint()) }

// Uint64 reads eight little-endian bytes.
func (d *Decoder) Uint64() uint64 {
	if b := d.Take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Take reads n bytes.
func (d *Decoder) Take(n uint64) []byte {
	if n > uint64(d.Len()) {
		d.Fail()
		return nil
	}
	start := d.at
	d.at += int(n)
	return d.buf[start:d.at:d.at]
}

// Bytes reads what AppendBytes wrote.
func (d *Decoder) Bytes() []byte { return d.Take(d.Uvarint()) }

// After reads what AppendAfter wrote, reusing previous's buffer.
func (d *Decoder) After(previous []byte) []byte {
	shared := d.Uvarint()
	if shared > uint64(len(previous)) {
		d.Fail()
		return previous
	}
	return append(previous[:shared], d.Bytes()...)
}

// Zigzag maps integers near zero to small unsigned ones.
func Zigzag(v int64) uint64 { return uint64(v<<1) ^ uint64(v>>63) }

// Unzigzag undoes Zigzag.
func Unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }
