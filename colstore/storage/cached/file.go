package cached

import (
	"io"
	"io/fs"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/halitedb/halite/colstore/storage"
)

// maxFetch is the most chunks that one request asks for.
const maxFetch = 16

type file struct {
	storage.File
	cache   *Storage
	id      uint64
	fetches singleflight.Group
	// Where the last fetch ended, and its chunks. One that goes on from there is twice
	// as long, so that a scan makes few requests and a look-up a small one.
	fetchEnd, fetchLength atomic.Int64
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	end, counter := min(offset+int64(len(p)), f.Size()), &f.cache.hits
	defer func() { counter.Add(1) }()
	for at := offset; at < end; at = offset + int64(n) {
		number, within := at/chunkSize, int(at%chunkSize)
		length := int(min(chunkSize, f.Size()-number*chunkSize))
		if part := p[n:min(len(p), n+length-within)]; f.cache.slots.read(chunk{f.id, number}, length, part, within) {
			n += len(part)
			continue
		}
		counter = &f.cache.misses
		data, err, _ := f.fetches.Do(strconv.FormatInt(number, 10), func() (any, error) { return f.fetch(number, (end-1)/chunkSize) })
		if err != nil {
			return n, err
		}
		n += copy(p[n:], data.([]byte)[within:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Forget implements storage.Cached.
func (f *file) Forget(offset, length int64) {
	for number := offset / chunkSize; number*chunkSize < offset+length; number++ {
		f.cache.slots.forget(chunk{f.id, number})
	}
}

// fetch reads and caches chunks from first on. It aims for last, or further.
func (f *file) fetch(first, last int64) ([]byte, error) {
	wanted := last - first + 1
	if first == f.fetchEnd.Load() {
		wanted = max(wanted, 2*f.fetchLength.Load())
	}
	count := int64(1)
	for count < min(wanted, maxFetch) && f.cache.slots.find(chunk{f.id, first + count}) < 0 {
		count++
	}
	f.fetchEnd.Store(first + count)
	f.fetchLength.Store(count)
	data := make([]byte, min(count*chunkSize, f.Size()-first*chunkSize))
	if n, err := f.File.ReadAt(data, first*chunkSize); n < len(data) {
		return nil, err
	}
	for at := 0; at < len(data); at += chunkSize {
		f.cache.slots.put(chunk{f.id, first + int64(at/chunkSize)}, data[at:min(len(data), at+chunkSize)])
	}
	return data, nil
}
