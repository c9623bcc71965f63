package segmented

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/halitedb/halite/colstore/storage"
)

const (
	// Segments are fetched ahead, as many as seem to fit aheadBytes.
	maxAhead   = 32
	aheadBytes = 32 << 20
	// keptBytes of segments stay in memory once read, since decryption reads a log twice.
	keptBytes = 64 << 20
)

// reader is quick for ascending offsets. It learns where segments lie by reading them.
type reader struct {
	storage *Storage
	log     string
	count   int // of data segments
	writer  uint64
	size    int64

	mu       sync.Mutex
	ends     []int64 // of the segments seen so far
	fetches  map[int]*fetch
	kept     []int // the fetches that were used, oldest first
	keptSize int
	fetching sync.WaitGroup
}

type fetch struct {
	done chan struct{}
	segment
	err  error
	used bool
}

// openLog reads the last data segment, which tells the size.
func (s *Storage) openLog(log string, last uint64) (storage.File, error) {
	r := &reader{storage: s, log: log, fetches: map[int]*fetch{}}
	for r.count = int(last) + 1; r.count > 0; r.count-- {
		found, err := r.read(r.count - 1)
		if err != nil {
			return nil, err
		}
		if found.kind == kindData {
			r.writer, r.size = found.writer, found.end()
			break
		}
	}
	return r, nil
}

func (r *reader) read(number int) (segment, error) {
	name := segmentName(r.log, uint64(number))
	found, err := r.storage.readSegment(name)
	if errors.Is(err, fs.ErrNotExist) { // which a caller would take for no log at all
		err = &storage.CorruptionError{File: name, Cause: errors.New("the segment is missing")}
	}
	return found, err
}

func (r *reader) Size() int64 { return r.size }

func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fmt.Errorf("read %s at offset %d: %w", r.log, offset, fs.ErrInvalid)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if at >= r.size {
			return n, io.EOF
		}
		number, _ := slices.BinarySearch(r.ends, at+1)
		found, err := r.get(number)
		if err != nil {
			return n, err
		}
		if at < found.end() {
			n += copy(p[n:], found.payload[at-found.offset:])
		}
	}
	return n, nil
}

// get returns a segment that has been seen, or the first that has not.
func (r *reader) get(number int) (segment, error) {
	f := r.start(number)
	if <-f.done; f.used {
		return f.segment, nil
	}
	var start int64
	if number > 0 {
		start = r.ends[number-1]
	}
	if f.err == nil && (f.kind != kindData || f.writer != r.writer || f.offset != start) {
		f.err = &storage.CorruptionError{File: segmentName(r.log, uint64(number)), Cause: errors.New("the segment belongs to another log")}
	}
	if f.err != nil {
		delete(r.fetches, number)
		return segment{}, f.err
	}
	if number == len(r.ends) {
		r.ends = append(r.ends, f.end())
	}
	r.keep(number, f)
	for i := range min(maxAhead, aheadBytes/int(1+max(r.size/int64(r.count), int64(len(f.payload)))), r.count-number-1) {
		r.start(number + 1 + i)
	}
	return f.segment, nil
}

func (r *reader) start(number int) *fetch {
	f := r.fetches[number]
	if f == nil {
		f = &fetch{done: make(chan struct{})}
		r.fetches[number] = f
		r.fetching.Go(func() {
			defer close(f.done)
			f.segment, f.err = r.read(number)
		})
	}
	return f
}

func (r *reader) keep(number int, f *fetch) {
	for r.keptSize > keptBytes {
		r.keptSize -= cap(r.fetches[r.kept[0]].payload)
		delete(r.fetches, r.kept[0])
		r.kept = r.kept[1:]
	}
	f.used, r.kept, r.keptSize = true, append(r.kept, number), r.keptSize+cap(f.payload)
}

func (r *reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fetching.Wait()
	return nil
}
