package storage

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
)

// Memory is a Storage that lives in memory and knows what has been synced, so
// that a test can fail any operation or cut the power.
type Memory struct {
	mu      sync.Mutex
	files   map[string]*memoryFile
	deleted map[string]*memoryFile // since the last sync of the namespace
	fault   func(op, name string) error
}

type memoryFile struct {
	data   []byte
	synced int
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory {
	return &Memory{files: map[string]*memoryFile{}, deleted: map[string]*memoryFile{}}
}

// SetFault has fault called before each operation, with op one of "create",
// "write", "commit", "sync", "open", "read", "list" and "delete". An error that
// it returns fails the operation. It may call Crash.
func (m *Memory) SetFault(fault func(op, name string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

// Crash returns what a power cut might leave: unsynced log bytes are dropped,
// cut short or holed, and files deleted lately may be back. m is not changed.
func (m *Memory) Crash(rng *rand.Rand) *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	after := NewMemory()
	for _, name := range slices.Sorted(maps.Keys(m.deleted)) {
		if rng.IntN(2) == 0 {
			after.files[name] = m.deleted[name].crash(rng)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.files)) {
		after.files[name] = m.files[name].crash(rng)
	}
	return after
}

func (f *memoryFile) crash(rng *rand.Rand) *memoryFile {
	data := slices.Clip(f.data)
	if unsynced := len(data) - f.synced; unsynced > 0 {
		from := f.synced + rng.IntN(unsynced+1)
		switch rng.IntN(3) {
		case 0:
			data = data[:f.synced]
		case 1:
			data = data[:from]
		default:
			data = slices.Clone(data)
			clear(data[from : from+rng.IntN(len(data)-from+1)])
		}
	}
	return &memoryFile{data: data, synced: len(data)}
}

// do runs an operation under the lock, unless the fault hook fails it.
func (m *Memory) do(op, name string, operation func() error) error {
	m.mu.Lock()
	fault := m.fault
	m.mu.Unlock()
	var err error
	if fault != nil {
		err = fault(op, name)
	}
	if err == nil && operation != nil {
		m.mu.Lock()
		err = operation()
		m.mu.Unlock()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func (m *Memory) publish(name string, f *memoryFile) error {
	if m.files[name] != nil {
		return fs.ErrExist
	}
	m.files[name] = f
	clear(m.deleted)
	return nil
}

// Create implements Storage.
func (m *Memory) Create(name string) (Writer, error) {
	if err := m.do("create", name, nil); err != nil {
		return nil, err
	}
	return &memoryWriter{m, name, &memoryFile{}}, nil
}

// CreateLog implements Storage.
func (m *Memory) CreateLog(name string) (Log, error) {
	w := &memoryWriter{m, name, &memoryFile{}}
	if err := m.do("create", name, func() error { return m.publish(name, w.file) }); err != nil {
		return nil, err
	}
	return w, nil
}

// Open implements Storage.
func (m *Memory) Open(name string) (File, error) {
	var reader File
	err := m.do("open", name, func() error {
		if m.files[name] == nil {
			return fs.ErrNotExist
		}
		reader = memoryReader{bytes.NewReader(m.files[name].data), m, name}
		return nil
	})
	return reader, err
}

// List implements Storage.
func (m *Memory) List() (names []string, err error) {
	err = m.do("list", "", func() error {
		names = slices.Sorted(maps.Keys(m.files))
		return nil
	})
	return names, err
}

// Delete implements Storage.
func (m *Memory) Delete(name string) error {
	return m.do("delete", name, func() error {
		if m.files[name] == nil {
			return fs.ErrNotExist
		}
		m.deleted[name] = m.files[name]
		delete(m.files, name)
		return nil
	})
}

// memoryWriter is both a Writer and a Log.
type memoryWriter struct {
	memory *Memory
	name   string
	file   *memoryFile
}

func (w *memoryWriter) Write(p []byte) (n int, err error) {
	err = w.memory.do("write", w.name, func() error {
		w.file.data, n = append(w.file.data, p...), len(p)
		return nil
	})
	return n, err
}

func (w *memoryWriter) Sync() error {
	return w.memory.do("sync", w.name, func() error {
		w.file.synced = len(w.file.data)
		return nil
	})
}

func (w *memoryWriter) Commit() error {
	return w.memory.do("commit", w.name, func() error {
		w.file.synced = len(w.file.data)
		return w.memory.publish(w.name, w.file)
	})
}

func (w *memoryWriter) Abort()       {}
func (w *memoryWriter) Close() error { return nil }

type memoryReader struct {
	*bytes.Reader
	memory *Memory
	name   string
}

// ReadAt fails once the file is deleted, as it would on an object store.
func (r memoryReader) ReadAt(p []byte, offset int64) (int, error) {
	err := r.memory.do("read", r.name, func() error {
		if r.memory.files[r.name] == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return r.Reader.ReadAt(p, offset)
}

func (memoryReader) Close() error { return nil }
