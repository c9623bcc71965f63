package index

import (
	"bytes"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
)

// appendBitmap adds b in Roaring's portable format. The caller has run
// RunOptimize on b, which it may not do once b is shared.
func appendBitmap(dst []byte, b *roaring.Bitmap) []byte {
	buf := bytes.NewBuffer(dst)
	buf.Grow(int(b.GetSerializedSizeInBytes()))
	_, _ = b.WriteTo(buf) // a Buffer takes every write
	return buf.Bytes()
}

// cutBitmap undoes appendBitmap for a set, not empty, of numbers up to limit.
func cutBitmap(src []byte, limit uint32) (b *roaring.Bitmap, rest []byte, err error) {
	b = roaring.New()
	n, err := b.ReadFrom(bytes.NewReader(src))
	if err == nil {
		err = b.Validate()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if b.IsEmpty() || b.Maximum() > limit {
		return nil, nil, fmt.Errorf("%w: bitmap is empty or passes %d", ErrMalformed, limit)
	}
	return b, src[n:], nil
}

// union returns a new, compact bitmap. The first argument may be nil.
func union(a, b *roaring.Bitmap) *roaring.Bitmap {
	sum := b.Clone()
	if a != nil {
		sum.Or(a)
	}
	sum.RunOptimize()
	return sum
}

// bitmapSize estimates the memory that b takes; nil takes none.
func bitmapSize(b *roaring.Bitmap) int {
	if b == nil {
		return 0
	}
	return 200 + int(b.GetSizeInBytes())
}
