package encrypted

import (
	"crypto/cipher"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/halitedb/halite/colstore/storage"
)

// maxRead bounds the plain bytes that one read beneath is for, and so its buffer.
const maxRead = 4 << 20

// run is plain bytes that are stored as consecutive chunks: a whole file, or a
// frame of a log.
type run struct{ plainAt, storedAt, length int64 }

func (r run) plainEnd() int64 { return r.plainAt + r.length }

// chunk is the unit of authentication.
type chunk struct {
	run
	role role
}

func (c chunk) storedEnd() int64 { return c.storedAt + c.length + tagSize }

func (r run) chunkAt(plain int64) chunk {
	i := (plain - r.plainAt) / chunkSize
	c := chunk{run{r.plainAt + i*chunkSize, r.storedAt + i*sealedChunkSize, chunkSize}, roleChunk}
	if c.plainEnd() >= r.plainEnd() {
		c.length, c.role = r.plainEnd()-c.plainAt, roleLastChunk
	}
	return c
}

// reader does not change once it is open.
type reader struct {
	inner storage.File
	name  string
	aead  cipher.AEAD
	runs  []run
	// A log may have a tail after its runs. Reading it fails with damage, if that
	// is set. Otherwise it stands for a torn write.
	tail   int64
	damage error
}

type scratch struct {
	sealed []byte
	nonce  nonce
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (r *reader) open(keys *Keys) error {
	h, err := readHeader(r.inner, r.name)
	if err != nil {
		return err
	}
	r.aead, err = h.open(keys, r.name)
	switch {
	case storage.IsDamage(err) && strings.HasSuffix(r.name, logSuffix):
		return r.openHeadlessLog(h, err)
	case err != nil:
		return err
	case le.Uint32(h[kindAt:]) == kindLog:
		return r.findFrames()
	}
	return r.findEnd()
}

// findEnd authenticates the last chunk, and with it the file's length.
func (r *reader) findEnd() error {
	stored := r.inner.Size() - headerSize
	length := stored - (stored+sealedChunkSize-1)/sealedChunkSize*tagSize
	if length < 0 || sealedSize(length) != stored {
		return r.corrupt(max(length, 0), errForged)
	}
	r.runs = []run{{0, headerSize, length}}
	last := r.runs[0].chunkAt(max(length-1, 0))
	_, err := r.readChunks(nil, last.plainAt, last, last)
	return err
}

func (r *reader) corrupt(offset int64, cause error) error {
	return &storage.CorruptionError{File: r.name, Offset: offset, Cause: cause}
}

func (r *reader) runsEnd() int64 {
	if len(r.runs) == 0 {
		return 0
	}
	return r.runs[len(r.runs)-1].plainEnd()
}

func (r *reader) chunkAt(plain int64) chunk {
	return r.runs[sort.Search(len(r.runs), func(i int) bool { return r.runs[i].plainEnd() > plain })].chunkAt(plain)
}

func (r *reader) Size() int64 { return r.runsEnd() + r.tail }

func (r *reader) Close() error { return r.inner.Close() }

// ReadAt returns, along with an error, the sound bytes that come before it.
func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fmt.Errorf("read %s at offset %d: %w", r.name, offset, fs.ErrInvalid)
	}
	for n < len(p) && err == nil {
		switch at := offset + int64(n); {
		case at >= r.Size():
			err = io.EOF
		case at < r.runsEnd():
			end := min(at+int64(min(len(p)-n, maxRead)), r.runsEnd())
			var got int
			got, err = r.readChunks(p[n:n+int(end-at)], at, r.chunkAt(at), r.chunkAt(end-1))
			n += got
		case r.damage != nil:
			err = r.damage
		default:
			for end := n + int(min(int64(len(p)-n), r.Size()-at)); n < end; n++ {
				p[n] = tornByte
			}
		}
	}
	return n, err
}

// readChunks fetches first to last in one read, and fills p from offset on.
func (r *reader) readChunks(p []byte, offset int64, first, last chunk) (n int, err error) {
	n, err = r.readChunksOnce(p, offset, first, last)
	if err != nil && storage.Refresh(r.inner, first.storedAt, last.storedEnd()-first.storedAt, err) {
		return r.readChunksOnce(p, offset, first, last)
	}
	return n, err
}

func (r *reader) readChunksOnce(p []byte, offset int64, first, last chunk) (n int, err error) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	size := int(last.storedEnd() - first.storedAt)
	s.sealed = slices.Grow(s.sealed[:0], size)[:size]
	if err := readFull(r.inner, r.name, s.sealed, first.storedAt); err != nil {
		return 0, err
	}
	for c := first; ; c = r.chunkAt(c.plainEnd()) {
		sealed := s.sealed[c.storedAt-first.storedAt : c.storedEnd()-first.storedAt]
		plain, err := r.aead.Open(sealed[:0], s.nonce.at(c.storedAt, c.role), sealed, nil)
		if err != nil {
			return n, r.corrupt(c.plainAt, errForged)
		}
		if n += copy(p[n:], plain[max(offset-c.plainAt, 0):]); c == last {
			return n, nil
		}
	}
}
