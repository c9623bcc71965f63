package wal

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/halitedb/halite/colstore/internal/wire"
	"github.com/halitedb/halite/colstore/storage"
)

const readSize = 256 << 10

var errUnsound = errors.New("unsound record")

// Replay hands each record's payload to apply, which must not keep it. A torn
// end is ignored if mayBeTorn, as it is for the newest log. An error from apply
// is reported as corruption.
func Replay(s storage.Storage, name string, number uint64, mayBeTorn bool, apply func([]byte) error) error {
	file, err := s.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	r := reader{name: name, number: number, file: file}
	for r.seek(0); r.offset < file.Size(); r.advance() {
		switch err := r.readRecord(); {
		case errors.Is(err, errUnsound):
			return r.checkEnd(mayBeTorn)
		case err != nil:
			return err
		case r.offset == 0:
			if err := r.checkVersion(); err != nil {
				return err
			}
		default:
			if err := apply(r.payload); err != nil {
				return r.corrupt(err)
			}
		}
	}
	return nil
}

type reader struct {
	name    string
	number  uint64
	file    storage.File
	in      *bufio.Reader
	offset  int64 // of the current record
	payload []byte
}

func (r *reader) seek(offset int64) {
	r.in = bufio.NewReaderSize(io.NewSectionReader(r.file, offset, r.file.Size()-offset), readSize)
}

// advance passes the record just read, and its seal.
func (r *reader) advance() {
	r.offset += headerSize + int64(len(r.payload)) + sealSize
}

func (r *reader) corrupt(cause error) error {
	return &storage.CorruptionError{File: r.name, Offset: r.offset, Cause: cause}
}

func (r *reader) readRecord() error {
	room := r.file.Size() - r.offset - headerSize
	if room < 0 {
		return errUnsound
	}
	var header [headerSize]byte
	if _, err := io.ReadFull(r.in, header[:]); err != nil {
		return err
	}
	size := int(le.Uint32(header[8:]))
	if !isHeader(header[:], r.number, r.offset) || int64(size) > room {
		return errUnsound
	}
	r.payload = slices.Grow(r.payload[:0], size)[:size]
	if _, err := io.ReadFull(r.in, r.payload); err != nil {
		return err
	}
	if le.Uint32(header[12:]) != wire.Checksum(0, r.payload) {
		return errUnsound
	}
	_, err := r.in.Discard(int(min(sealSize, room-int64(size))))
	return err
}

func (r *reader) checkVersion() error {
	if len(r.payload) < len(magic)+4 || string(r.payload[:len(magic)]) != magic {
		return r.corrupt(errors.New("not a log"))
	}
	if v := le.Uint32(r.payload[len(magic):]); v != version {
		return &storage.VersionError{File: r.name, Version: v, Known: version}
	}
	return nil
}

// checkEnd looks through what follows the last sound record. Zeros are a clean
// end, a later header proves damage, and anything else is a torn write.
func (r *reader) checkEnd(mayBeTorn bool) error {
	r.seek(r.offset)
	for at := r.offset; at < r.file.Size(); at++ {
		ahead, err := r.in.Peek(int(min(headerSize, r.file.Size()-at)))
		if err != nil {
			return err
		}
		if ahead[0] != 0 && !mayBeTorn {
			return r.corrupt(errors.New("bad record in a log that a newer one follows"))
		}
		if at > r.offset && len(ahead) == headerSize && isHeader(ahead, r.number, at) {
			return r.corrupt(errors.New("bad record in the middle of the log, not a torn write: it had been synced"))
		}
		_, _ = r.in.Discard(1) // just peeked
	}
	return nil
}
