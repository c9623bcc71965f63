package trackfile

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/storage"
)

// payloads returns a file's meta, its first data block and its extra blocks.
func payloads(t testing.TB, data []byte) (meta, block []byte, pages [][]byte) {
	file := open(t, data).reader.file
	load := func(b *blockfile.Block) []byte {
		payload, err := blockfile.Load(file, b, false, func(payload []byte) (*[]byte, int, error) { return &payload, 0, nil })
		if err != nil {
			t.Fatal(err)
		}
		return *payload
	}
	for i := range file.Extras() {
		pages = append(pages, load(file.Extra(i)))
	}
	return file.Meta(), load(file.Block(0)), pages
}

// FuzzReader puts arbitrary contents under valid checksums.
func FuzzReader(f *testing.F) {
	for _, tracks := range [][]track{exampleTracks(), fleet(1, 50, true)} {
		meta, block, pages := payloads(f, encode(f, tracks))
		f.Add(meta, block, pages[0], []byte{}, tracks[1].key, int64(startTime))
		f.Add(append(meta[:len(meta)-1:len(meta)-1], 1, 0), block, pages[0], []byte{3, 0, 0x20, 2}, []byte{}, int64(0))
	}
	f.Fuzz(func(t *testing.T, meta, block, page1, page2, key []byte, from int64) {
		var out bytes.Buffer
		w := blockfile.NewWriter(&out)
		err := errors.Join(w.AddBlock(nil, block), w.AddBlock(key, block))
		for _, page := range [][]byte{page1, page2} {
			if len(page) > 0 && err == nil {
				_, err = w.AddExtra(page)
			}
		}
		if err := errors.Join(err, w.Finish(meta)); err != nil {
			t.Fatal(err)
		}
		check := func(err error) {
			if err != nil && !storage.IsDamage(err) {
				t.Fatalf("got error %v, want a corruption", err)
			}
		}
		r, err := openFile(t, storage.NewMemory(), out.Bytes())
		if check(err); err != nil {
			return
		}
		var c Cursor
		var run column.Run
		c.Reset(r, true)
		for found := c.Seek(key[:len(key)/2]); found && run.Len() < 1<<20; found = c.Next() {
			check(c.AppendRun(&run, column.Span{From: from, To: from + hour}))
			if len(run.Values) != run.Len() || len(run.Kinds) != 0 && len(run.Kinds) != run.Len() {
				t.Fatalf("got %d times, %d values and %d kinds", run.Len(), len(run.Values), len(run.Kinds))
			}
		}
		c.Seek(key)
		check(c.Err())
	})
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(uint64(1), uint8(20))
	f.Fuzz(func(t *testing.T, seed uint64, n uint8) {
		rng := rand.New(rand.NewPCG(seed, 1))
		tracks := randomTracks(rng, int(n))
		c := open(t, encode(t, tracks))
		checkFile(t, c, tracks)
		for range tracks {
			checkSeek(t, rng, c, tracks)
		}
	})
}
