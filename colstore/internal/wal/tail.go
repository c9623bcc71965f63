package wal

import (
	"errors"
	"io"

	"github.com/halitedb/halite/colstore/storage"
)

// TornAt returns where the sound records of a log end, and whether anything but
// zeros follows. If Replay accepts the log, that is a torn write.
func TornAt(s storage.Storage, name string, number uint64) (offset int64, torn bool, err error) {
	file, err := s.Open(name)
	if err != nil {
		return 0, false, err
	}
	defer file.Close()
	r := reader{name: name, number: number, file: file}
	r.seek(0)
	for err = r.readRecord(); err == nil; err = r.readRecord() {
		r.advance()
	}
	if !errors.Is(err, errUnsound) {
		return 0, false, err
	}
	r.offset = min(r.offset, file.Size()) // the last seal may be cut short
	for r.seek(r.offset); ; {
		if b, err := r.in.ReadByte(); errors.Is(err, io.EOF) {
			return r.offset, false, nil
		} else if err != nil || b != 0 {
			return r.offset, b != 0, err
		}
	}
}
