package encrypted

import (
	"slices"

	"github.com/halitedb/halite/colstore/storage"
)

// tornByte is what a torn frame reads as. It is not zero, so that the log's owner
// sees that the end is not clean, and can refuse that in any log but its newest.
const tornByte = 0xff

// scanSize is how much of a log is read at a time to find its frames.
const scanSize = 1 << 20

// logScanner looks at ascending offsets of a stored log.
type logScanner struct {
	*reader
	nonce    nonce
	window   []byte
	windowAt int64
}

// peek returns a frame header's worth of bytes, or fewer at the end.
func (s *logScanner) peek(at int64) ([]byte, error) {
	left := s.inner.Size() - at
	size := min(frameHeaderSize, left)
	if at+size > s.windowAt+int64(len(s.window)) {
		n := int(min(scanSize, left))
		s.window, s.windowAt = slices.Grow(s.window[:0], n)[:n], at
		if err := readFull(s.inner, s.name, s.window, at); err != nil {
			return nil, err
		}
	}
	return s.window[at-s.windowAt:][:size], nil
}

func (s *logScanner) isFrameHeader(b []byte, at int64) bool {
	if len(b) < frameHeaderSize || le.Uint64(b) != uint64(at) || s.aead == nil {
		return false
	}
	_, err := s.aead.Open(nil, s.nonce.at(at, roleFrame), b[frameFieldsSize:], b[:frameFieldsSize])
	return err == nil
}

// examineRest says what lies between an offset and the end.
func (s *logScanner) examineRest(from int64) (onlyZeros, hasFrame bool, err error) {
	onlyZeros = true
	for at := from; at < s.inner.Size(); at++ {
		b, err := s.peek(at)
		if err != nil || s.isFrameHeader(b, at) {
			return false, err == nil, err
		}
		onlyZeros = onlyZeros && b[0] == 0
	}
	return onlyZeros, false, nil
}

// findFrames follows the frames' headers. Damage is left for a read to report, so
// that what comes before it can be replayed or rescued.
func (r *reader) findFrames() error {
	s, at := logScanner{reader: r}, int64(headerSize)
	mayBeTorn := false // the last frame found, while nothing is seen to follow it
	for at < r.inner.Size() {
		b, err := s.peek(at)
		if err != nil {
			return err
		}
		if !s.isFrameHeader(b, at) {
			break
		}
		frame := run{r.runsEnd(), at + frameHeaderSize, int64(le.Uint64(b[8:]))}
		if room := r.inner.Size() - frame.storedAt; frame.length <= 0 || frame.length > room || sealedSize(frame.length) > room {
			r.tail = r.inner.Size() - at
			return nil
		}
		r.runs, at = append(r.runs, frame), frame.storedAt+sealedSize(frame.length)
		// A receipt is not synced before the next frame, so a bad one is no damage.
		receipt, err := s.peek(at)
		if err != nil {
			return err
		}
		mayBeTorn = !slices.ContainsFunc(receipt, func(b byte) bool { return b != 0 })
		at += frameHeaderSize
	}
	switch onlyZeros, hasFrame, err := s.examineRest(at); {
	case err != nil:
		return err
	case hasFrame:
		r.tail, r.damage = r.inner.Size()-at, r.corrupt(r.runsEnd(), errMidLog)
	case !onlyZeros:
		r.tail = r.inner.Size() - at
	case mayBeTorn:
		return r.dropLastFrameIfTorn()
	}
	return nil
}

// dropLastFrameIfTorn is for a frame that nothing follows, which may have holes.
func (r *reader) dropLastFrameIfTorn() error {
	last := r.runs[len(r.runs)-1]
	var err error
	for at := last.plainAt; at < last.plainEnd() && err == nil; at += scanSize {
		_, err = r.readChunks(nil, at, last.chunkAt(at), last.chunkAt(min(at+scanSize, last.plainEnd())-1))
	}
	if storage.IsDamage(err) {
		r.runs, r.tail, err = r.runs[:len(r.runs)-1], last.length, nil
	}
	return err
}

// openHeadlessLog tells a crash while the log was being made from damage.
func (r *reader) openHeadlessLog(h *header, damage error) error {
	s := logScanner{reader: r}
	onlyZeros, _, err := s.examineRest(headerSize)
	if !onlyZeros {
		r.tail, r.damage = r.inner.Size(), damage
	} else if *h != (header{}) {
		r.tail = headerSize
	}
	return err
}
