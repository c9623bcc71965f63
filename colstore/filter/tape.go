package filter

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

// maxHeldBytes is how much of a row a look-ahead keeps in memory. Thousands of scans may be open.
const maxHeldBytes = 128 << 10

// tape holds the cells that were read ahead. Each time they fill maxHeldBytes they
// move, as a chunk, to a temporary file. It is written only when read to its end.
type tape struct {
	families []string // cells name theirs by index
	tail     []byte   // the cells after the last chunk
	file     *os.File
	cipher   cipher.AEAD // of the file, under a key that is only ever in memory
	offsets  []int64     // of the end of each chunk

	unread []byte
	next   int // the chunk to read after unread; the tail counts as the last
	chunk  []byte
}

func (t *tape) clear() { t.tail, t.offsets = t.tail[:0], t.offsets[:0] }

func (t *tape) rewind() { t.unread, t.next = nil, 0 }

func (t *tape) close() {
	if t.file != nil {
		_ = t.file.Close() // nothing in it is needed
		t.file = nil
	}
}

func (t *tape) write(c *cell) error {
	family := slices.Index(t.families, c.Family)
	if family < 0 {
		family, t.families = len(t.families), append(t.families, c.Family)
	}
	var selected int64
	if c.selected {
		selected = 1
	}
	for _, n := range [...]int64{int64(family), selected, c.column, c.Timestamp, int64(len(c.Qualifier)), int64(len(c.Value)), int64(len(c.Visibility))} {
		t.tail = binary.AppendVarint(t.tail, n)
	}
	if t.tail = append(append(append(t.tail, c.Qualifier...), c.Value...), c.Visibility...); len(t.tail) < maxHeldBytes {
		return nil
	}
	if err := t.spill(); err != nil {
		return fmt.Errorf("hold a wide row for its filter: %w", err)
	}
	return nil
}

func (t *tape) spill() (err error) {
	if t.file == nil {
		if t.cipher, err = newThrowawayCipher(); err != nil {
			return err
		}
		if t.file, err = os.CreateTemp("", "halite-row-"); err != nil {
			return err
		}
		// Without a name, the file cannot outlive the process.
		if err := os.Remove(t.file.Name()); err != nil {
			return err
		}
	}
	start := t.start(len(t.offsets))
	t.tail = t.cipher.Seal(t.tail[:0], nil, t.tail, nil)
	_, err = t.file.WriteAt(t.tail, start)
	t.offsets, t.tail, t.next = append(t.offsets, start+int64(len(t.tail))), t.tail[:0], t.next+1
	return err
}

// newThrowawayCipher keeps the cells of an encrypted store off the disk.
func newThrowawayCipher() (cipher.AEAD, error) {
	key := make([]byte, 32)
	rand.Read(key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (t *tape) load(chunk int) ([]byte, error) {
	start := t.start(chunk)
	size := int(t.offsets[chunk] - start)
	t.chunk = slices.Grow(t.chunk[:0], size)[:size]
	if _, err := t.file.ReadAt(t.chunk, start); err != nil {
		return nil, err
	}
	return t.cipher.Open(t.chunk[:0], nil, t.chunk, nil)
}

func (t *tape) start(chunk int) int64 {
	if chunk == 0 {
		return 0
	}
	return t.offsets[chunk-1]
}

// read fills in the next cell, but for its row, and reports whether there was one.
func (t *tape) read(c *cell) (bool, error) {
	for ; len(t.unread) == 0; t.next++ {
		switch {
		case t.next > len(t.offsets):
			return false, nil
		case t.next == len(t.offsets):
			t.unread = t.tail
		default:
			var err error
			if t.unread, err = t.load(t.next); err != nil {
				return false, fmt.Errorf("read back a wide row for its filter: %w", err)
			}
		}
	}
	c.Family, c.selected, c.column, c.Timestamp = t.families[t.number()], t.number() == 1, t.number(), t.number()
	qualifierSize, valueSize, visibilitySize := t.number(), t.number(), t.number()
	c.Qualifier, c.Value, c.Visibility = t.bytes(qualifierSize), t.bytes(valueSize), string(t.bytes(visibilitySize))
	return true, nil
}

func (t *tape) number() int64 {
	n, size := binary.Varint(t.unread)
	t.unread = t.unread[size:]
	return n
}

func (t *tape) bytes(size int64) (b []byte) {
	b, t.unread = t.unread[:size:size], t.unread[size:]
	return b
}
