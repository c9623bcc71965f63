package encrypted

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/halitedb/halite/colstore/storage"
)

const (
	magic   = "HALITEen"
	version = 1

	// Where the fields of a header start.
	versionAt  = 8
	kindAt     = 12
	keyIDAt    = 16
	saltAt     = 24
	tagAt      = 56
	checksumAt = 72
	headerSize = 76

	tagSize = 16
	// chunkSize is that of a store file's blocks, so that a read of one costs two.
	chunkSize       = 4 << 10
	sealedChunkSize = chunkSize + tagSize

	// A frame's header is: its offset (8), its plain length (8), tag. The receipt
	// that follows each frame is a header of length zero.
	frameFieldsSize = 16
	frameHeaderSize = frameFieldsSize + tagSize
)

// The kinds of file.
const (
	kindWhole = 1
	kindLog   = 2
)

// role is part of a nonce, so that nothing sealed can pass for something else.
type role uint32

const (
	roleHeader role = iota
	roleChunk
	roleLastChunk
	roleFrame
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errNoHeader  = errors.New("it is not encrypted, or has lost its header")
	errBadHeader = errors.New("its encryption header fails its checksum")
	errForged    = errors.New("it fails authentication: it was changed, cut short or renamed")
	errMidLog    = errors.New("bad frame in the middle of the log")
)

// nonce is reused by its owner, since one on the stack would escape.
type nonce [12]byte

func (n *nonce) at(offset int64, r role) []byte {
	le.PutUint64(n[:], uint64(offset))
	le.PutUint32(n[8:], uint32(r))
	return n[:]
}

// sealedSize is what a run of plain bytes takes as chunks. An empty run has one.
func sealedSize(plain int64) int64 {
	return plain + max(1, (plain+chunkSize-1)/chunkSize)*tagSize
}

type header [headerSize]byte

func newHeader(k key, kind uint32, name string) (*header, cipher.AEAD) {
	h := new(header)
	copy(h[:], magic)
	le.PutUint32(h[versionAt:], version)
	le.PutUint32(h[kindAt:], kind)
	copy(h[keyIDAt:], k.id[:])
	rand.Read(h[saltAt:tagAt])
	aead := h.cipher(k, name)
	copy(h[tagAt:], aead.Seal(nil, new(nonce).at(0, roleHeader), nil, h[:tagAt]))
	le.PutUint32(h[checksumAt:], h.checksum())
	return h, aead
}

// readHeader pads the header of a file that is too short with zeros.
func readHeader(file storage.File, name string) (*header, error) {
	h := new(header)
	return h, readFull(file, name, h[:min(headerSize, file.Size())], 0)
}

func readFull(file io.ReaderAt, name string, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	if n, err := file.ReadAt(p, offset); n < len(p) {
		if errors.Is(err, io.EOF) { // which a caller would take for a proper end
			err = io.ErrUnexpectedEOF
		}
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

func (h *header) checksum() uint32 { return crc32.Checksum(h[versionAt:checksumAt], castagnoli) }

func (h *header) keyID() KeyID { return KeyID(h[keyIDAt:saltAt]) }

// check needs no key, so that damage is never blamed on the key file. Magic and
// checksum are independent, so that one fault cannot make the file look plain.
func (h *header) check(name string) error {
	hasMagic, hasSum := string(h[:versionAt]) == magic, le.Uint32(h[checksumAt:]) == h.checksum()
	switch v := le.Uint32(h[versionAt:]); {
	case !hasMagic && !hasSum:
		return &storage.CorruptionError{File: name, Cause: errNoHeader}
	case !hasMagic || !hasSum:
		return &storage.CorruptionError{File: name, Cause: errBadHeader}
	case v != version:
		return &storage.VersionError{File: name, Version: v, Known: version}
	}
	return nil
}

// open authenticates the header, and returns the file's cipher.
func (h *header) open(keys *Keys, name string) (cipher.AEAD, error) {
	if err := h.check(name); err != nil {
		return nil, err
	}
	k, ok := keys.find(h.keyID())
	if !ok {
		return nil, &MissingKeyError{File: name, ID: h.keyID()}
	}
	aead := h.cipher(k, name)
	if _, err := aead.Open(nil, new(nonce).at(0, roleHeader), h[tagAt:checksumAt], h[:tagAt]); err != nil {
		return nil, &storage.CorruptionError{File: name, Cause: errForged}
	}
	return aead, nil
}

func (h *header) cipher(k key, name string) cipher.AEAD {
	block := infallible(aes.NewCipher(k.derive(h[saltAt:tagAt], "halite file "+name, keySize)))
	return infallible(cipher.NewGCM(block))
}

// infallible is for calls that fail only on sizes, where those are constants.
func infallible[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
