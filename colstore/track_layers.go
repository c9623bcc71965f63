package colstore

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/memstore"
	"github.com/halitedb/halite/colstore/internal/trackfile"
	"github.com/halitedb/halite/colstore/internal/trackmerge"
)

// trackLayers walks, in key order, the tracks that may have rows in a key range.
// Layers are added oldest first.
type trackLayers struct {
	packing *Packing
	keys    KeyRange
	layers  []trackLayer
	key     []byte // of the present track
	err     error
}

type trackLayer struct {
	trackmerge.Cursor
	keys KeyRange
	// valid means that the cursor stands at a track, and here that it is the present one.
	valid, here bool
}

func (t *trackLayers) addPiece(p *piece) {
	cursor := new(trackfile.Cursor)
	cursor.Reset(p.file.tracks, false)
	t.layers = append(t.layers, trackLayer{Cursor: cursor, keys: p.keys.Intersect(t.keys)})
}

func (t *trackLayers) addMemory(tracks *memstore.Tracks, lock *sync.RWMutex) {
	cursor := memstore.NewTrackCursor(tracks, lock, func(key []byte) bool { return !t.packing.timesIn(key, t.keys).IsEmpty() })
	t.layers = append(t.layers, trackLayer{Cursor: cursor, keys: t.keys})
}

func (t *trackLayers) first() bool {
	for i := range t.layers {
		l := &t.layers[i]
		start := make([]byte, t.packing.trackKeyLen())
		copy(start, t.packing.group(l.keys.Start))
		t.moved(l, l.Seek(start))
	}
	return t.pick()
}

func (t *trackLayers) next() bool {
	for i := range t.layers {
		if l := &t.layers[i]; l.here {
			t.moved(l, l.Next())
		}
	}
	return t.pick()
}

func (t *trackLayers) moved(l *trackLayer, ok bool) {
	if l.valid = ok && !t.packing.pastRange(l.Key(), l.keys); !ok {
		t.err = cmp.Or(t.err, l.Err())
	}
}

func (t *trackLayers) pick() bool {
	t.key = t.key[:0]
	for i := range t.layers {
		if l := &t.layers[i]; l.valid && (len(t.key) == 0 || bytes.Compare(l.Key(), t.key) < 0) {
			t.key = append(t.key[:0], l.Key()...)
		}
	}
	for i := range t.layers {
		l := &t.layers[i]
		l.here = l.valid && bytes.Equal(l.Key(), t.key)
	}
	return len(t.key) > 0 && t.err == nil
}

// read merges the present track's cells within a span into dst.
func (t *trackLayers) read(dst *column.Run, within column.Span) error {
	dst.Reset()
	for i := range t.layers {
		l := &t.layers[i]
		if !l.here {
			continue
		}
		if span := t.packing.timesIn(t.key, l.keys).Intersect(within); !span.IsEmpty() {
			if err := trackmerge.Overlay(dst, l.Cursor, span, t.packing.Yielding); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleted adds to dst what the present track's layers delete within a span.
func (t *trackLayers) deleted(dst []column.Span, within column.Span) []column.Span {
	for i := range t.layers {
		if l := &t.layers[i]; l.here {
			for _, span := range l.Deleted() {
				dst = trackmerge.AddSpan(dst, t.packing.timesIn(t.key, l.keys).Intersect(within).Intersect(span))
			}
		}
	}
	return dst
}
