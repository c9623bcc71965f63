package index

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
)

// openPageQualifier holds the first ID of a bucket's open page. Writing it
// reserves that page's IDs and retires all lower ones for good.
const openPageQualifier = "open"

// bucket is the index of one salt bucket.
type bucket struct {
	index *Index
	salt  uint8
	view  atomic.Pointer[view]

	// dayMu keeps a day that was read before a flush from replacing, in the
	// cache, the one which that flush publishes.
	dayMu sync.Mutex

	mu sync.Mutex
	// pages are those whose postings are not yet durable. The last is open.
	// There are none while the bucket is closed.
	pages []*pageBuilder
	// hashes are those of the volumes whose hashes are not yet durable. The last
	// is open. It is nil until the bucket is first asked for a series.
	hashes     []*volumeHashes
	marks      []mark // presence that is not yet known to be durable
	candidates []uint64
}

// mark says that a series has a sample in a window.
type mark struct {
	id     uint64
	window Window
}

// view is the durable state of a bucket. It never changes.
type view struct {
	open    page
	volumes []volume // ascending
}

// volumeView is a volume as one view shows it.
type volumeView struct {
	*volume
	bucket *bucket
	view   *view
}

func (v volumeView) key() rangeKey { return v.bucket.rangeAt(v.first) }

// slots returns the slot after the last one in use.
func (v volumeView) slots() int { return int(min(v.view.open.next()-v.first, volumeSize)) }

func (b *bucket) rangeAt(first uint64) rangeKey { return rangeKey{uint64(b.salt), first} }

func (b *bucket) open() error {
	var v view
	var openPage uint64
	err := b.index.table.readRow(headFamily, []byte{b.salt}, nil, func(qualifier, value []byte) error {
		switch {
		case string(qualifier) == openPageQualifier && len(value) == 8:
			openPage = binary.BigEndian.Uint64(value)
			return nil
		case len(qualifier) == 8:
			volume, err := decodeVolume(binary.BigEndian.Uint64(qualifier), value)
			v.volumes = append(v.volumes, volume)
			return err
		}
		return fmt.Errorf("%w: qualifier %x", ErrMalformed, qualifier)
	})
	if err != nil {
		return err
	}
	if v.open, err = b.readPage(openPage); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pages = []*pageBuilder{resume(v.open)}
	b.view.Store(&v)
	return nil
}

func (b *bucket) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pages, b.hashes, b.marks = nil, nil, nil
	b.view.Store(&view{})
}

func (b *bucket) readPage(first uint64) (page, error) {
	p := newPage(first)
	err := b.index.table.readRow(recordFamily, b.rangeAt(first).row(), nil, p.decode)
	return p, err
}

// closedPage returns a page that is closed and durable.
func (b *bucket) closedPage(first uint64) (*page, error) {
	if p, ok := b.index.pages.Get(b.rangeAt(first)); ok {
		return p, nil
	}
	p, err := b.readPage(first)
	if err != nil {
		return nil, err
	}
	b.index.pages.Put(b.rangeAt(first), &p, p.size())
	return &p, nil
}

// The methods below need b.mu.

// pageOf returns the page that holds id, durable or not.
func (b *bucket) pageOf(id uint64) (*page, error) {
	if b.pages == nil {
		return nil, colstore.ErrNotOwner
	}
	switch oldest := b.pages[0].first; {
	case id < oldest:
		return b.closedPage(id - id%pageSize)
	case (id-oldest)/pageSize < uint64(len(b.pages)):
		return &b.pages[(id-oldest)/pageSize].page, nil
	}
	return &page{first: id - id%pageSize}, nil
}

// hashOpenVolume works out the hashes of the open volume from its records.
func (b *bucket) hashOpenVolume() error {
	open := b.pages[0].first
	h := &volumeHashes{first: volumeOf(open)}
	var set LabelSet
	for first := h.first; first <= open; first += pageSize {
		p, err := b.pageOf(first)
		if err != nil {
			return err
		}
		for i := range p.len() {
			if set = p.appendLabelSet(set[:0], i); len(set) > 0 {
				h.add(uint16(first+uint64(i)), shortHash(set.Hash()))
			}
		}
	}
	b.hashes = []*volumeHashes{h}
	return nil
}

// find returns the key of the series with this label set, or one with ID 0.
func (b *bucket) find(set LabelSet, hash uint32) (key Key, err error) {
	if b.pages == nil {
		return Key{}, colstore.ErrNotOwner
	}
	if b.hashes == nil {
		if err := b.hashOpenVolume(); err != nil {
			return Key{}, err
		}
	}
	ids := b.candidates[:0]
	for _, h := range b.hashes {
		ids = h.appendCandidates(ids, hash)
	}
	if end := b.hashes[0].first; end > 0 {
		if ids, err = b.appendStoredCandidates(ids, hash, end); err != nil {
			return Key{}, err
		}
	}
	b.candidates = ids
	for _, id := range ids {
		p, err := b.pageOf(id)
		if err != nil {
			return Key{}, err
		}
		if i := int(id - p.first); p.holds(i, set) {
			return Key{id, p.metric(i), b.salt}, nil
		}
	}
	return Key{}, nil
}

// create adds a series that find did not find, as present in one window.
func (b *bucket) create(ctx context.Context, r *Request) (Key, error) {
	x, open := b.index, b.pages[len(b.pages)-1]
	id := open.next()
	metric, err := open.add(r.Labels, func(name []byte) (uint32, error) {
		if x.shared {
			return x.metrics.givenUID(string(name), r.Metric)
		}
		return x.metrics.uidOf(ctx, string(name))
	})
	if err != nil {
		return Key{}, err
	}
	b.hashes[len(b.hashes)-1].add(uint16(id), r.hash)
	b.marks = append(b.marks, mark{id, r.Window})
	x.created.Add(1)
	if open.isFull(x.pageSeries) {
		next := open.first + pageSize
		b.pages = append(b.pages, resume(newPage(next)))
		if next == volumeOf(next) {
			b.hashes = append(b.hashes, &volumeHashes{first: next})
		}
	}
	return Key{id, metric, b.salt}, nil
}
