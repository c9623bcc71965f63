package cellfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/halitedb/halite/colstore/internal/wire"
)

// Compression is a block's codec. It is stored as the block's first byte.
type Compression uint8

// The codecs.
const (
	Zstd Compression = iota
	Snappy
	NoCompression
	Deflate
	LZ4
)

// maxBlockSize bounds what a few stored bytes may expand to. A larger block, which
// takes a row of huge range tombstones or a huge manifest, is not compressed.
const maxBlockSize = 128 << 20

var le = binary.LittleEndian

// With constant, valid options no constructor can fail.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(2), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		return e
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockSize), zstd.WithDecoderConcurrency(0))
		return d
	})
	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.DefaultCompression)
		return w
	}}
)

// Compress returns raw in stored form, reusing buf. Data that barely shrinks is
// left as it is, since that is faster to read.
func (c Compression) Compress(buf, raw []byte) []byte {
	if len(raw) > maxBlockSize {
		c = NoCompression
	}
	buf = append(buf[:0], byte(c))
	switch c {
	case Zstd:
		buf = zstdEncoder().EncodeAll(raw, buf)
	case Snappy:
		buf = append(buf, make([]byte, s2.MaxEncodedLen(len(raw)))...)
		buf = buf[:1+len(s2.EncodeSnappy(buf[1:], raw))]
	case Deflate:
		out, w := bytes.NewBuffer(buf), deflaters.Get().(*flate.Writer)
		w.Reset(out)
		_, _ = w.Write(raw) // a Buffer takes everything
		_ = w.Close()
		deflaters.Put(w)
		buf = out.Bytes()
	case LZ4:
		buf = le.AppendUint32(buf, uint32(len(raw)))
		buf = append(buf, make([]byte, lz4.CompressBlockBound(len(raw)))...)
		n, _ := lz4.CompressBlock(raw, buf[5:], nil) // with that much room it cannot fail
		buf = buf[:5+n]
	}
	if c == NoCompression || len(buf) > len(raw)-len(raw)/16 {
		buf = append(append(buf[:0], byte(NoCompression)), raw...)
	}
	return buf
}

// Decompress undoes Compress. The result may share stored's buffer.
func Decompress(stored []byte) ([]byte, error) {
	if len(stored) == 0 {
		return nil, wire.ErrMalformed
	}
	switch body := stored[1:]; Compression(stored[0]) {
	case NoCompression:
		return body, nil
	case Zstd:
		return zstdDecoder().DecodeAll(body, nil)
	case Snappy:
		if n, err := s2.DecodedLen(body); err == nil && n <= maxBlockSize {
			return s2.Decode(nil, body)
		}
	case Deflate:
		return io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(body)), maxBlockSize))
	case LZ4:
		if len(body) >= 4 && le.Uint32(body) <= maxBlockSize {
			raw := make([]byte, le.Uint32(body))
			n, err := lz4.UncompressBlock(body[4:], raw)
			return raw[:max(n, 0)], err
		}
	}
	return nil, wire.ErrMalformed
}
