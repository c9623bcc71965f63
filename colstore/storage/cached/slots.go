package cached

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

const (
	// The names hold the format's version, though a cache of another would only miss.
	slotsName = "cache-v1.slots"
	indexName = "cache-v1.index"

	// A chunk is what is fetched and evicted, and a page what is read and checked.
	chunkSize      = 256 << 10
	pageSize       = 2 << 10
	storedPageSize = pageSize + 8
	slotSize       = chunkSize / pageSize * storedPageSize
)

var le = binary.LittleEndian

// chunk names a part of one version of a file.
type chunk struct {
	File   uint64
	Number int64
}

func (c chunk) checksum(page int, data []byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return xxh3.Hash(data) ^ (c.File + uint64(c.Number*(chunkSize/pageSize)+int64(page))*odd)
}

type slot struct {
	chunk chunk
	used  atomic.Bool // since the hand last passed
}

// slots is one local file cut into places for chunks, which are evicted by a clock.
// A read takes no lock on its slot: if that is reused meanwhile, its checksums fail.
type slots struct {
	dir   string
	file  *os.File
	limit int

	writing sync.Mutex // held to change anything, and taken before mu
	hand    int

	mu    sync.RWMutex
	all   []*slot
	index map[chunk]int
}

var buffers = sync.Pool{New: func() any { return new([slotSize]byte) }}

// openSlots believes any index, however old or damaged: a wrong entry is a miss.
func openSlots(dir string, limit int) (*slots, error) {
	file, err := os.OpenFile(filepath.Join(dir, slotsName), os.O_RDWR|os.O_CREATE, 0o640)
	if err != nil {
		return nil, err
	}
	s := &slots{dir: dir, file: file, limit: limit, index: map[chunk]int{}}
	saved, _ := os.ReadFile(filepath.Join(dir, indexName))
	chunks := make([]chunk, min(limit, len(saved)/binary.Size(chunk{})))
	_, _ = binary.Decode(saved, le, chunks)
	for i, c := range chunks {
		s.all = append(s.all, new(slot))
		s.assign(i, c)
	}
	_ = file.Truncate(int64(len(s.all)) * slotSize)
	return s, nil
}

func (s *slots) close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	chunks := make([]chunk, len(s.all))
	for i, slot := range s.all {
		chunks[i] = slot.chunk
	}
	saved, _ := binary.Append(nil, le, chunks)
	_ = os.WriteFile(filepath.Join(s.dir, indexName), saved, 0o640)
	return s.file.Close()
}

func (s *slots) count() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.all)
}

// find returns a chunk's slot, which it marks as used, or -1.
func (s *slots) find(c chunk) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	i, ok := s.index[c]
	if !ok {
		return -1
	}
	if used := &s.all[i].used; !used.Load() {
		used.Store(true)
	}
	return i
}

// read fills p from an offset in a chunk of the given length, if it can.
func (s *slots) read(c chunk, length int, p []byte, offset int) bool {
	i := s.find(c)
	if i < 0 {
		return false
	}
	buffer := buffers.Get().(*[slotSize]byte)
	defer buffers.Put(buffer)
	first, end := offset/pageSize, (offset+len(p)+pageSize-1)/pageSize
	stored := buffer[:(end-first)*storedPageSize-max(0, end*pageSize-length)]
	if _, err := s.file.ReadAt(stored, int64(i)*slotSize+int64(first*storedPageSize)); err != nil {
		return false
	}
	for page, skip := first, offset%pageSize; page < end; page, skip = page+1, 0 {
		size := min(storedPageSize, len(stored))
		data := stored[8:size]
		if le.Uint64(stored) != c.checksum(page, data) {
			return false
		}
		p, stored = p[copy(p, data[skip:]):], stored[size:]
	}
	return true
}

// put stores a chunk, if it can. On a full disk it evicts, as it does at the limit.
func (s *slots) put(c chunk, data []byte) {
	buffer := buffers.Get().(*[slotSize]byte)
	defer buffers.Put(buffer)
	stored := buffer[:0]
	for page := 0; len(data) > 0; page++ {
		part := data[:min(pageSize, len(data))]
		stored, data = append(le.AppendUint64(stored, c.checksum(page, part)), part...), data[len(part):]
	}
	write := func(i int) bool {
		_, err := s.file.WriteAt(stored, int64(i)*slotSize)
		return err == nil
	}

	s.writing.Lock()
	defer s.writing.Unlock()
	if i, ok := s.index[c]; ok { // it was damaged
		write(i)
	} else if i := len(s.all); i < s.limit && write(i) {
		s.mu.Lock()
		s.all = append(s.all, new(slot))
		s.mu.Unlock()
		s.assign(i, c)
	} else if i := s.victim(); i >= 0 && write(i) {
		s.assign(i, c)
	}
}

func (s *slots) forget(c chunk) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if i, ok := s.index[c]; ok {
		s.assign(i, chunk{}) // of no file
	}
}

// victim returns a slot that has not been read since the hand last passed it, or -1.
func (s *slots) victim() int {
	for range 2 * len(s.all) {
		i := s.hand % len(s.all)
		if s.hand = i + 1; !s.all[i].used.Swap(false) {
			return i
		}
	}
	return -1
}

func (s *slots) assign(i int, c chunk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.index, s.all[i].chunk)
	s.all[i].chunk, s.index[c] = c, i
}
