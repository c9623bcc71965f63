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
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if !ascendsTo(b, limit) {
		return nil, nil, fmt.Errorf("%w: bitmap is empty, out of order or passes %d", ErrMalformed, limit)
	}
	return b, src[n:], nil
}

// ascendsTo stands in for Roaring's Validate, whose time is quadratic in runs.
func ascendsTo(b *roaring.Bitmap, limit uint32) bool {
	var buf [256]uint32
	var count, containers uint64 // a container has the numbers that share their upper 16 bits
	last := int64(-1)
	for numbers := b.ManyIterator(); ; {
		n := numbers.NextMany(buf[:])
		if n == 0 {
			isWhole := count == b.GetCardinality() && containers == b.Stats().Containers
			return count > 0 && isWhole && last <= int64(limit) && last == int64(b.Maximum())
		}
		for _, number := range buf[:n] {
			if int64(number) <= last {
				return false
			}
			if int64(number)>>16 != last>>16 {
				containers++
			}
			last = int64(number)
		}
		count += uint64(n)
	}
}

// union returns a new, compact bitmap. The first argument may be nil. Roaring's
// unions in place are avoided, since they add a run one number at a time.
func union(a, b *roaring.Bitmap) *roaring.Bitmap {
	if a == nil {
		a = roaring.New()
	}
	sum := roaring.Or(a, b)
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
