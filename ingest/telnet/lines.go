package telnet

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
)

const (
	// maxLine bounds a line with its end. It is also the most read at once.
	maxLine = 256 << 10
	// smallBuffer is all that a quiet connection holds on to.
	smallBuffer = 2 << 10
	// maxLargeBuffers is how many connections may have a buffer of maxLine just for speed.
	maxLargeBuffers = 64
)

var largeBuffers = sync.Pool{New: func() any { return new([maxLine]byte) }}

// A lineReader cuts a stream into lines.
type lineReader struct {
	largeInUse *atomic.Int64 // by all readers

	unread   []byte // within small or large, and with the capacity of their end
	searched int    // how much of unread is known to have no line end
	skipping bool   // unread is the middle of an overlong line
	large    *[maxLine]byte
	small    [smallBuffer]byte
}

// fill reads from src once, which ends the life of all lines returned so far.
func (r *lineReader) fill(src io.Reader) (int, error) {
	if r.large == nil && r.unread != nil && len(r.unread) == cap(r.unread) &&
		(len(r.unread) == smallBuffer || r.largeInUse.Load() < maxLargeBuffers) {
		r.large = largeBuffers.Get().(*[maxLine]byte)
		r.largeInUse.Add(1)
	}
	buf := r.small[:]
	if r.large != nil {
		buf = r.large[:]
	}
	if cap(r.unread) != len(buf) {
		copy(buf, r.unread)
	}
	n, err := src.Read(buf[len(r.unread):])
	r.unread = buf[:len(r.unread)+n]
	return n, err
}

// next returns the next line without its end, or nil if fill must come first.
// Of a line longer than maxLine it returns the start, and skips the rest.
func (r *lineReader) next() (line []byte, overlong bool) {
	for {
		i := bytes.IndexByte(r.unread[r.searched:], '\n')
		if i < 0 {
			return r.noLineEnd()
		}
		i += r.searched
		line, r.unread, r.searched = r.unread[:i], r.unread[i+1:], 0
		if !r.skipping {
			return line, false
		}
		r.skipping = false
	}
}

func (r *lineReader) noLineEnd() (line []byte, overlong bool) {
	if !r.skipping && len(r.unread) == maxLine {
		line, r.skipping = r.unread, true
	}
	if r.skipping {
		r.unread = r.unread[len(r.unread):]
	}
	r.searched = len(r.unread)
	return line, line != nil
}

// shrink gives up the large buffer unless a long unfinished line needs it.
func (r *lineReader) shrink() {
	if r.large != nil && len(r.unread) < smallBuffer {
		r.unread = append(r.small[:0], r.unread...)
		largeBuffers.Put(r.large)
		r.large = nil
		r.largeInUse.Add(-1)
	}
}

func (r *lineReader) close() {
	r.unread = nil
	r.shrink()
}
