// Package encrypted wraps any storage.Storage so that what it holds is secret and
// authenticated. See docs/formats/encryption.md.
//
// Invariants:
//   - Each file has a key of its own, derived from a random salt and its name.
//   - A nonce is a position in the stored file, and no position is written twice:
//     files are never reopened, and a writer that has failed stays failed.
//   - No byte is handed to a reader before it is authenticated.
//   - A log's Sync appends one frame, and once that is durable, a receipt. So a bad
//     frame that either follows is damage, and only the last can be torn.
//
// The names and sizes of files are not hidden. Offsets in errors count plain bytes.
package encrypted

import (
	"errors"
	"fmt"
	"strings"

	"github.com/halitedb/halite/colstore/storage"
)

// logSuffix tells the files whose header a crash may have torn.
const logSuffix = ".log"

// Storage encrypts what it writes with the newest key, and reads with any.
type Storage struct {
	inner storage.Storage
	keys  *Keys
}

// Wrap does no I/O. [Open] first checks that the keys fit what is there.
func Wrap(inner storage.Storage, keys *Keys) *Storage { return &Storage{inner, keys} }

// Unwrap returns the storage that holds the encrypted bytes.
func (s *Storage) Unwrap() storage.Storage { return s.inner }

// Create implements storage.Storage.
func (s *Storage) Create(name string) (storage.Writer, error) {
	w, err := s.inner.Create(name)
	if err != nil {
		return nil, err
	}
	return newWriter(w, s.keys.newest(), name), nil
}

// CreateLog implements storage.Storage. The name must end in ".log".
func (s *Storage) CreateLog(name string) (storage.Log, error) {
	if !strings.HasSuffix(name, logSuffix) {
		return nil, fmt.Errorf("the name of log %s does not end in %s", name, logSuffix)
	}
	inner, err := s.inner.CreateLog(name)
	if err != nil {
		return nil, err
	}
	// The header is synced alone, so that a bad one with data after it is damage.
	log := &logWriter{inner: inner, sealer: newSealer(s.keys.newest(), kindLog, name)}
	if err := log.appendSealed(); err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return log, nil
}

// Open implements storage.Storage.
func (s *Storage) Open(name string) (storage.File, error) {
	inner, err := s.inner.Open(name)
	if err != nil {
		return nil, err
	}
	r := &reader{inner: inner, name: name}
	if err = r.open(s.keys); storage.Refresh(inner, 0, headerSize, err) {
		err = r.open(s.keys)
	}
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return r, nil
}

// List implements storage.Storage.
func (s *Storage) List() ([]string, error) { return s.inner.List() }

// Delete implements storage.Storage.
func (s *Storage) Delete(name string) error { return s.inner.Delete(name) }
