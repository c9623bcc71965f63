package blockfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sort"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/internal/wire"
	"github.com/halitedb/halite/colstore/storage"
)

// Reader reads a block file. It is safe for concurrent use.
type Reader struct {
	name         string
	file         storage.File
	cache        *Cache
	sum          uint32
	favoured     atomic.Bool
	meta, keys   []byte
	data, extras []Block
}

// Block is the place of one block in its file.
type Block struct {
	cached           atomic.Pointer[cacheEntry]
	offset           int64
	size             int
	keyStart, keyEnd int
}

// Size returns the bytes that the block takes in its file.
func (b *Block) Size() int64 { return int64(b.size) + checksumSize }

// Open reads a file's index. With a nil cache no block is kept.
func Open(s storage.Storage, name string, cache *Cache) (*Reader, error) {
	file, err := s.Open(name)
	if err != nil {
		return nil, err
	}
	r := &Reader{name: name, file: file, cache: cache}
	index, err := r.locateIndex()
	if storage.Refresh(file, file.Size()-footerSize, footerSize, err) {
		index, err = r.locateIndex()
	}
	if err == nil {
		err = r.readIndex(index)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func (r *Reader) locateIndex() (*Block, error) {
	at := r.file.Size() - footerSize
	if at < 0 {
		return nil, r.corruptAt(0, errors.New("too short for a store file"))
	}
	footer := make([]byte, footerSize)
	if err := r.readAt(footer, at); err != nil {
		return nil, err
	}
	le := binary.LittleEndian
	if string(footer[16:]) != magic || le.Uint32(footer[12:]) != wire.Checksum(0, footer[:12]) {
		return nil, r.corruptAt(at, fmt.Errorf("footer: %w", wire.ErrChecksum))
	}
	if v := le.Uint32(footer[8:]); v != version {
		return nil, &storage.VersionError{File: r.name, Version: v, Known: version}
	}
	r.sum = le.Uint32(footer)
	index := &Block{size: int(le.Uint32(footer[4:]))}
	if index.offset = at - index.Size(); index.offset < 0 {
		return nil, r.corruptAt(at, wire.ErrMalformed)
	}
	return index, nil
}

func (r *Reader) readIndex(index *Block) error {
	payload, err := r.read(index)
	if err != nil {
		return err
	}
	d := wire.NewDecoder(payload)
	r.meta = bytes.Clone(d.Bytes())
	var key []byte
	var offset int64
	for d.Len() > 0 {
		entry := d.Uvarint()
		if entry>>1 > uint64(index.offset) {
			d.Fail()
		}
		size, keyStart, list := int(entry>>1), len(r.keys), &r.extras
		if entry&extraBlock == 0 {
			key, list = d.After(key), &r.data
			r.keys = append(r.keys, key...)
		}
		*list = append(*list, Block{offset: offset, size: size, keyStart: keyStart, keyEnd: len(r.keys)})
		offset += int64(size) + checksumSize
	}
	if d.Err() != nil || offset != index.offset {
		return r.Corrupt(index, wire.ErrMalformed)
	}
	return nil
}

// Close drops the file's blocks from the cache and closes it.
func (r *Reader) Close() error {
	if r.cache != nil {
		r.cache.drop(r.data)
		r.cache.drop(r.extras)
	}
	return r.file.Close()
}

// SetFavoured has the blocks read from now on evicted last, for as long as such
// blocks fill at most half of the cache.
func (r *Reader) SetFavoured(favoured bool) {
	if r.favoured.Load() != favoured {
		r.favoured.Store(favoured)
	}
}

// Name returns the file's name.
func (r *Reader) Name() string { return r.name }

// Size returns the file's length.
func (r *Reader) Size() int64 { return r.file.Size() }

// Sum returns a checksum of all the blocks' checksums, which tells files apart.
func (r *Reader) Sum() uint32 { return r.sum }

// Meta returns what was given to Finish.
func (r *Reader) Meta() []byte { return r.meta }

// Blocks returns the number of data blocks.
func (r *Reader) Blocks() int { return len(r.data) }

// Block returns data block i.
func (r *Reader) Block(i int) *Block { return &r.data[i] }

// Extras returns the number of extra blocks.
func (r *Reader) Extras() int { return len(r.extras) }

// Extra returns extra block i.
func (r *Reader) Extra(i int) *Block { return &r.extras[i] }

// FirstKey returns the key of data block i.
func (r *Reader) FirstKey(i int) []byte {
	b := &r.data[i]
	return r.keys[b.keyStart:b.keyEnd:b.keyEnd]
}

// Search returns the last data block whose first key is at most key, or -1.
func (r *Reader) Search(key []byte) int {
	return sort.Search(len(r.data), func(i int) bool { return bytes.Compare(r.FirstKey(i), key) > 0 }) - 1
}

// Corrupt returns the error for a block whose contents make no sense. A nil
// block stands for the meta.
func (r *Reader) Corrupt(b *Block, cause error) error {
	if b == nil {
		return r.corruptAt(r.file.Size()-footerSize, cause)
	}
	return r.corruptAt(b.offset, cause)
}

func (r *Reader) corruptAt(offset int64, cause error) error {
	return &storage.CorruptionError{File: r.name, Offset: offset, Cause: cause}
}

func (r *Reader) readAt(buf []byte, offset int64) error {
	if n, err := r.file.ReadAt(buf, offset); n < len(buf) {
		return fmt.Errorf("read %s at offset %d: %w", r.name, offset, err)
	}
	return nil
}

func (r *Reader) read(b *Block) ([]byte, error) {
	payload, err := r.readOnce(b)
	if err != nil && storage.Refresh(r.file, b.offset, b.Size(), err) {
		return r.readOnce(b)
	}
	return payload, err
}

func (r *Reader) readOnce(b *Block) ([]byte, error) {
	buf := make([]byte, b.Size())
	if err := r.readAt(buf, b.offset); err != nil {
		return nil, err
	}
	payload := buf[:b.size]
	if binary.LittleEndian.Uint32(buf[b.size:]) != wire.Checksum(uint32(b.offset), payload) {
		return nil, r.Corrupt(b, wire.ErrChecksum)
	}
	return payload, nil
}

// Load returns b in parsed form: from the cache, or else read, verified and
// handed to parse, which owns the payload and also reports the memory that its
// result holds. With fillCache the result is shared, so it must not change.
func Load[T any](r *Reader, b *Block, fillCache bool, parse func(payload []byte) (*T, int, error)) (*T, error) {
	if entry := b.cached.Load(); entry != nil {
		entry.touch()
		return entry.value.(*T), nil
	}
	payload, err := r.read(b)
	if err != nil {
		return nil, err
	}
	value, memory, err := parse(payload)
	if err != nil {
		return nil, r.Corrupt(b, err)
	}
	if fillCache && r.cache != nil {
		r.cache.add(b, value, int64(memory), r.favoured.Load())
	}
	return value, nil
}

// Verify reads every block, past the cache, and returns the first error.
func (r *Reader) Verify() error {
	for _, blocks := range [][]Block{r.data, r.extras} {
		for i := range blocks {
			if _, err := r.read(&blocks[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
