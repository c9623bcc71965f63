package wal

import (
	"errors"

	"github.com/halitedb/halite/colstore/internal/wire"
	"github.com/halitedb/halite/colstore/storage"
)

// Writer appends to one log. After an error it must only be closed.
type Writer struct {
	log    storage.Log
	number uint64
	size   int64
	seal   [sealSize]byte
}

// Create starts a log.
func Create(s storage.Storage, name string, number uint64) (*Writer, error) {
	log, err := s.CreateLog(name)
	if err != nil {
		return nil, err
	}
	w := &Writer{log: log, number: number}
	if err := w.Commit(le.AppendUint32(append(NewRecord(nil), magic...), version)); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return w, nil
}

// NewRecord starts a record in buf. The caller appends the payload.
func NewRecord(buf []byte) []byte { return append(buf[:0], make([]byte, headerSize)...) }

// Payload returns what was appended to a NewRecord.
func Payload(record []byte) []byte { return record[headerSize:] }

// Commit writes, syncs and seals a record that began as a NewRecord.
func (w *Writer) Commit(record []byte) error {
	if err := w.write(record); err != nil {
		return err
	}
	if err := w.log.Sync(); err != nil {
		return err
	}
	return w.write(w.seal[:])
}

func (w *Writer) write(record []byte) error {
	le.PutUint64(record, uint64(w.size))
	le.PutUint32(record[8:], uint32(len(Payload(record))))
	le.PutUint32(record[12:], wire.Checksum(0, Payload(record)))
	le.PutUint32(record[16:], headerChecksum(w.number, record))
	n, err := w.log.Write(record)
	w.size += int64(n)
	return err
}

// Close closes the log.
func (w *Writer) Close() error { return w.log.Close() }
