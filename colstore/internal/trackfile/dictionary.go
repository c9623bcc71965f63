package trackfile

import (
	"encoding/binary"
	"slices"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// entryID numbers the columns of a dictionary from one.
type entryID uint32

const noEntry entryID = 0

const (
	// A dictionary ends at either limit. The size is that of a day's jittered
	// times for some ten thousand scrape targets.
	dictionarySize    = 16 << 20
	dictionaryEntries = 1 << 17
	// maxCandidates bounds the columns whose repeats a writer is waiting for.
	maxCandidates = 1 << 17

	// A page, which is one extra block, ends at either limit.
	pageEntries = 256
	pageSize    = 4 << 10
)

// dictionaryBuilder gathers the columns that tracks share.
type dictionaryBuilder struct {
	data   []byte
	ends   []uint32
	byHash map[uint64]entryID
	spent  map[uint64]uint32 // bytes that tracks have spent on a column, by its hash
}

func newDictionaryBuilder() dictionaryBuilder {
	return dictionaryBuilder{ends: []uint32{0}, byHash: map[uint64]entryID{}, spent: map[uint64]uint32{}}
}

func (d *dictionaryBuilder) column(id entryID) []byte { return d.data[d.ends[id-1]:d.ends[id]] }

// isWorthAdding reports whether tracks have spent as much on a column as an
// entry of the given size would cost. If not, it notes that one more pays price.
// So a column that never repeats stays out, and none costs over twice the least
// that foresight would allow.
func (d *dictionaryBuilder) isWorthAdding(hash uint64, size, price int) bool {
	if len(d.ends) > dictionaryEntries || len(d.data)+size > dictionarySize {
		return false
	}
	spent := d.spent[hash]
	if int(spent) >= size {
		return true
	}
	if len(d.spent) >= maxCandidates {
		clear(d.spent)
	}
	d.spent[hash] = spent + uint32(price)
	return false
}

func (d *dictionaryBuilder) add(hash uint64, column []byte) entryID {
	id := entryID(len(d.ends))
	d.data = append(d.data, column...)
	d.ends = append(d.ends, uint32(len(d.data)))
	d.byHash[hash] = id
	return id
}

// write stores the entries, each in the form that stored gives it, and adds the
// list of their pages to meta.
func (d *dictionaryBuilder) write(file *blockfile.Writer, meta []byte, stored func(entryID) []byte) ([]byte, error) {
	var page []byte
	count := 0
	for id := entryID(1); int(id) < len(d.ends); id++ {
		page, count = wire.AppendBytes(page, stored(id)), count+1
		if count == pageEntries || len(page) >= pageSize || int(id) == len(d.ends)-1 {
			if _, err := file.AddExtra(page); err != nil {
				return nil, err
			}
			meta, page, count = binary.AppendUvarint(meta, uint64(count)), page[:0], 0
		}
	}
	return append(meta, 0), nil
}

// dictionary locates the pages of a stored dictionary.
type dictionary struct {
	firstPage int       // among the file's extra blocks
	lastIDs   []entryID // of each page
}

func readDictionary(meta *wire.Decoder, firstPage int) dictionary {
	d := dictionary{firstPage: firstPage}
	var last entryID
	for count := meta.Uvarint(); count > 0; count = meta.Uvarint() {
		if count > pageEntries {
			meta.Fail()
		}
		last += entryID(count)
		d.lastIDs = append(d.lastIDs, last)
	}
	return d
}

// column returns an entry. Its page always goes into the cache, since even one
// pass over a file comes back to it again and again.
func (d *dictionary) column(file *blockfile.Reader, id entryID, recent *recentPage) ([]byte, error) {
	if recent.page == nil || int(recent.lastID-id) >= len(recent.columns) || id > recent.lastID {
		i, _ := slices.BinarySearch(d.lastIDs, id)
		if i == len(d.lastIDs) {
			return nil, file.Corrupt(nil, wire.ErrMalformed)
		}
		place := file.Extra(d.firstPage + i)
		p, err := blockfile.Load(file, place, true, parsePage)
		if err != nil {
			return nil, err
		}
		if int(d.lastIDs[i]-id) >= len(p.columns) {
			return nil, file.Corrupt(place, wire.ErrMalformed)
		}
		*recent = recentPage{p, d.lastIDs[i]}
	}
	return recent.columns[len(recent.columns)-1-int(recent.lastID-id)], nil
}

type page struct{ columns [][]byte }

// recentPage is the page that a cursor used last.
type recentPage struct {
	*page
	lastID entryID
}

func parsePage(payload []byte) (*page, int, error) {
	const sliceSize = 24
	var buf [pageEntries][]byte
	in := wire.NewDecoder(payload)
	n := 0
	for ; in.Len() > 0 && n < len(buf); n++ {
		buf[n] = in.Bytes()
	}
	if in.Err() != nil || in.Len() > 0 {
		return nil, 0, wire.ErrMalformed
	}
	return &page{slices.Clone(buf[:n])}, cap(payload) + (n+1)*sliceSize, nil
}
