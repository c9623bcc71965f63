package encrypted

import (
	"crypto/cipher"
	"io"
	"io/fs"
	"slices"

	"github.com/halitedb/halite/colstore/storage"
)

const (
	// writeSize is how much of a file is gathered for each write beneath.
	writeSize = 128 << 10
	// maxIdleBuffer is the most that a log keeps between syncs.
	maxIdleBuffer = 4 << 20
)

// sealer turns runs of plain bytes into chunks.
type sealer struct {
	aead    cipher.AEAD
	nonce   nonce
	pending []byte // held back until it is known whether the run ends with it
	out     []byte
	offset  int64 // of out in the stored file
	err     error // the first failure beneath
}

func newSealer(k key, kind uint32, name string) sealer {
	h, aead := newHeader(k, kind, name)
	return sealer{aead: aead, out: h[:]}
}

func (s *sealer) add(p []byte) {
	s.out = slices.Grow(s.out, int(sealedSize(int64(len(s.pending)+len(p)))))
	if len(s.pending) > 0 && len(s.pending)+len(p) > chunkSize {
		n := chunkSize - len(s.pending)
		s.pending, p = append(s.pending, p[:n]...), p[n:]
		s.sealPending(roleChunk)
	}
	for ; len(p) > chunkSize; p = p[chunkSize:] {
		s.seal(p[:chunkSize], roleChunk)
	}
	s.pending = append(s.pending, p...)
}

func (s *sealer) sealPending(r role) {
	s.seal(s.pending, r)
	s.pending = s.pending[:0]
}

func (s *sealer) seal(chunk []byte, r role) {
	s.out = s.aead.Seal(s.out, s.nonce.at(s.offset+int64(len(s.out)), r), chunk, nil)
}

func (s *sealer) writeTo(w io.Writer) error {
	if s.err == nil && len(s.out) > 0 {
		_, s.err = w.Write(s.out)
		s.offset, s.out = s.offset+int64(len(s.out)), s.out[:0]
	}
	return s.err
}

// writer writes a file as one run.
type writer struct {
	inner storage.Writer
	sealer
}

func newWriter(inner storage.Writer, k key, name string) *writer {
	return &writer{inner, newSealer(k, kindWhole, name)}
}

func (w *writer) Write(p []byte) (n int, err error) {
	for n < len(p) && w.err == nil {
		part := p[n:min(len(p), n+writeSize)]
		if w.add(part); len(w.out) < writeSize || w.writeTo(w.inner) == nil {
			n += len(part)
		}
	}
	return n, w.err
}

func (w *writer) Commit() error {
	if w.err != nil {
		return w.err
	}
	w.sealPending(roleLastChunk)
	if err := w.writeTo(w.inner); err != nil {
		return err
	}
	w.err = fs.ErrClosed
	return w.inner.Commit()
}

func (w *writer) Abort() { w.inner.Abort() }

// logWriter writes what it took since the last Sync as one frame.
type logWriter struct {
	inner storage.Log
	sealer
	length int64 // plain bytes in the open frame
}

func (w *logWriter) Write(p []byte) (int, error) {
	if w.err != nil || len(p) == 0 {
		return 0, w.err
	}
	if w.length == 0 {
		w.out = append(w.out, make([]byte, frameHeaderSize)...)
	}
	w.length += int64(len(p))
	w.add(p)
	return len(p), nil
}

func (w *logWriter) Sync() error {
	if w.err != nil || w.length == 0 {
		return w.err
	}
	w.sealPending(roleLastChunk)
	w.putFrameHeader()
	if err := w.appendSealed(); err != nil {
		return err
	}
	// The receipt shows that the frame was synced, even if it stays the last.
	w.out, w.length = append(w.out, make([]byte, frameHeaderSize)...), 0
	w.putFrameHeader()
	_ = w.writeTo(w.inner) // the frame is safe; a failure is kept for the next call
	return nil
}

func (w *logWriter) putFrameHeader() {
	le.PutUint64(w.out, uint64(w.offset))
	le.PutUint64(w.out[8:], uint64(w.length))
	w.aead.Seal(w.out[frameFieldsSize:frameFieldsSize], w.nonce.at(w.offset, roleFrame), nil, w.out[:frameFieldsSize])
}

func (w *logWriter) appendSealed() error {
	if w.writeTo(w.inner) == nil {
		w.err = w.inner.Sync()
	}
	if cap(w.out) > maxIdleBuffer {
		w.out = nil
	}
	return w.err
}

// Close drops what was not synced, which a crash could otherwise leave torn.
func (w *logWriter) Close() error {
	w.err = fs.ErrClosed
	return w.inner.Close()
}
