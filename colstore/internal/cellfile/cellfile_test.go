package cellfile

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/storage"
)

func open(t testing.TB, write func(*blockfile.Writer) error) (*Reader, error) {
	var data bytes.Buffer
	disk := storage.NewMemory()
	if err := errors.Join(write(blockfile.NewWriter(&data)), storage.WriteFile(disk, "f", data.Bytes())); err != nil {
		t.Fatal(err)
	}
	file, err := blockfile.Open(disk, "f", blockfile.NewCache(4<<10))
	if err != nil {
		t.Fatal(err)
	}
	return NewReader(file)
}

func entryAt(i int) *cell.Entry {
	return &cell.Entry{
		Kind: cell.Put, Row: fmt.Appendf(nil, "row%04d", i/7), Qualifier: fmt.Append(nil, i%7), Time: int64(i / 3), Value: fmt.Append(nil, i),
		Visibility: []byte([]string{"", "a", "a", "", "a", "b|c"}[i%6]),
	}
}

func show(e *cell.Entry) string {
	return fmt.Sprintf("%d %s %s %d %s [%s]", e.Kind, e.Row, e.Qualifier, e.Time, e.Value, e.Visibility)
}

func TestEveryEntryIsFoundAndAbsentRowsAreNot(t *testing.T) {
	const entries = 7000
	r, err := open(t, func(file *blockfile.Writer) (err error) {
		w := NewWriter(file, Options{BlockSize: 1024})
		for i := range entries {
			err = errors.Join(err, w.Add(entryAt(i)))
		}
		return errors.Join(err, w.Finish())
	})
	if err != nil {
		t.Fatal(err)
	}
	var it Iterator
	it.Reset(r, 0, true)
	passed := 0
	for i := range entries - 1 {
		want := entryAt(i)
		got := show(it.Seek(cell.Position{Row: want.Row, Qualifier: want.Qualifier, InColumns: true})) + show(it.Next())
		if got != show(want)+show(entryAt(i+1)) || !r.MayContain(HashRow(want.Row)) {
			t.Fatalf("entry %d and the next: got %s", i, got)
		}
		if r.MayContain(HashRow(fmt.Append(nil, "absent", i))) {
			passed++
		}
	}
	if passed > entries/50 {
		t.Errorf("the Bloom filter passed %d of %d absent rows", passed, entries)
	}
}

func TestABlockPastTheDecompressionLimitIsReadBack(t *testing.T) {
	raw := make([]byte, maxBlockSize+1)
	if got, err := Decompress(Zstd.Compress(nil, raw)); err != nil || !bytes.Equal(got, raw) {
		t.Errorf("got %d bytes of %d, and %v", len(got), len(raw), err)
	}
}

func FuzzBlock(f *testing.F) {
	w := NewWriter(nil, Options{BlockSize: 1 << 20})
	for i := range 40 {
		_ = w.Add(entryAt(i))
	}
	block := le.AppendUint32(append(w.block, w.restarts...), uint32(len(w.restarts)/4))
	for _, c := range []Compression{NoCompression, Snappy, Zstd, Deflate, LZ4} {
		f.Add(w.firstKey, c.Compress(nil, block))
	}
	f.Fuzz(func(t *testing.T, key, stored []byte) {
		r, err := open(t, func(file *blockfile.Writer) error {
			return errors.Join(file.AddBlock(key, stored), file.Finish([]byte{byte(NoBloom) | hasLabelled}))
		})
		if err == nil {
			var it Iterator
			it.Reset(r, 0, false)
			for e := it.Seek(cell.Position{Row: []byte("row0002")}); e != nil; e = it.Next() {
			}
			err = it.Err()
		}
		if err != nil && !storage.IsDamage(err) {
			t.Fatal(err)
		}
	})
}
