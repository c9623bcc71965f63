package blockfile

import (
	"bytes"
	"errors"
	"testing"

	"github.com/halitedb/halite/colstore/storage"
)

func open(cache *Cache, write func(*Writer) error) (*Reader, error) {
	var data bytes.Buffer
	disk := storage.NewMemory()
	if err := errors.Join(write(NewWriter(&data)), storage.WriteFile(disk, "f", data.Bytes())); err != nil {
		return nil, err
	}
	return Open(disk, "f", cache)
}

func TestTheCacheKeepsItsBudgetAndItsHotBlocks(t *testing.T) {
	const blockMemory, budget = 1000, 4 * (1000 + entryOverhead)
	cache := NewCache(budget)
	r, err := open(cache, func(w *Writer) (err error) {
		for i := range byte(20) {
			err = errors.Join(err, w.AddBlock([]byte{i}, []byte{i}))
		}
		return errors.Join(err, w.Finish(nil))
	})
	if err != nil {
		t.Fatal(err)
	}
	for i := range r.Blocks() {
		for _, n := range []int{0, 0, i} {
			got, err := Load(r, r.Block(n), true, func(p []byte) (*byte, int, error) { return &p[0], blockMemory, nil })
			if err != nil || int(*got) != n {
				t.Fatalf("block %d: %v", n, err)
			}
		}
	}
	if used, misses := cache.Stats(); used != budget || misses != 20 {
		t.Errorf("%d bytes used after %d misses, want %d after 20", used, misses, budget)
	}
	err = r.Close()
	if used, _ := cache.Stats(); used != 0 || err != nil {
		t.Errorf("%d bytes used after Close: %v", used, err)
	}
}

func FuzzIndex(f *testing.F) {
	f.Add([]byte{3 << 1, 0, 1, 'k'})
	f.Fuzz(func(t *testing.T, index []byte) {
		r, err := open(nil, func(w *Writer) error {
			err := w.AddBlock(nil, []byte("abc"))
			w.index = index
			return errors.Join(err, w.Finish(nil))
		})
		for i := 0; err == nil && i < r.Blocks(); i++ {
			r.Search(r.FirstKey(i))
			_, err = r.read(r.Block(i))
		}
		if err != nil && !storage.IsDamage(err) {
			t.Fatal(err)
		}
	})
}
