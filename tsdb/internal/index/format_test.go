package index

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/prometheus/prometheus/model/labels"
)

// examplePage is the second page of a bucket, with three records.
func examplePage(t testing.TB) *pageBuilder {
	b := resume(newPage(pageSize))
	for _, host := range []string{"b", "a", "b"} {
		_, err := b.add(labelSet(metricLabel, fmt.Sprint("m", b.len()/2), "host", host), func(name []byte) (uint32, error) { return uint32(name[1]-'0') + 1, nil })
		check(t, err)
	}
	return b
}

// TestEncodingsAreFixed pins the cells that only full pages and volumes have.
func TestEncodingsAreFixed(t *testing.T) {
	f := func(name string, got []byte, want string) {
		t.Helper()
		if fmt.Sprintf("%x", got) != want {
			t.Errorf("%s = %x, want %s", name, got, want)
		}
	}
	const arrayOf = "3a300000" + "01000000" + "0000" // Roaring: no runs, one container, key 0
	b := examplePage(t)
	f("records", b.unwritten, "02"+"00085f5f6e616d655f5f026d3001"+"0004686f73740162"+"02"+"01"+"0004686f73740161"+"02"+"00085f5f6e616d655f5f026d3102"+"02")
	hosts, names := b.postingsOf("host", 0), b.postingsOf(namesLabel, 2)
	f("postings", hosts.encode(), "02"+"0161"+"0162"+arrayOf+"0200"+"10000000"+"0100"+"0010"+"0210")
	f("names", names.encode(), "02"+"085f5f6e616d655f5f"+"04686f7374"+arrayOf+"0100"+"10000000"+"0200"+"0210")
	f("postings row", labelKey{rangeKey{3, volumeSize}, "host"}.row(), "03"+"0000000000010000"+"686f7374")

	var h volumeHashes
	h.add(2, 0xffc00001)
	h.add(1, 0xffffffff)
	for prefix, cell := range h.cells() {
		f("hash row", hashRowKey{3, prefix}.row(), "03"+"03ff")
		f("hashes", cell, "000001"+"0002"+"3fffff"+"0001")
	}
}

func wantMalformed(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, ErrMalformed) {
		t.Fatalf("error %v is not ErrMalformed", err)
	}
}

func FuzzPage(f *testing.F) {
	f.Add(examplePage(f).unwritten)
	f.Fuzz(func(t *testing.T, cell []byte) {
		p := newPage(pageSize)
		if err := p.decode([]byte{0, 0}, cell); err != nil {
			wantMalformed(t, err)
			return
		}
		var scratch labels.ScratchBuilder
		for i := range p.len() {
			if set, _ := p.labels(i, &scratch); !p.holds(i, p.appendLabelSet(nil, i)) || set.Len() != len(p.record(i)) {
				t.Fatalf("record %d does not hold its own labels, %v", i, set)
			}
		}
		entries := 0
		for _, label := range p.invert(0, anyName) {
			entries += len(label.entries)
		}
		if entries != len(p.numbers) {
			t.Fatalf("%d postings of %d labels", entries, len(p.numbers))
		}
	})
}

func FuzzPostings(f *testing.F) {
	for _, label := range examplePage(f).invert(0, anyName) {
		f.Add(label.encode())
	}
	f.Add((&postings{values: []string{"a"}, entries: []uint32{1, 2, 3, 4, 5, 9, 10, 11, 12}}).encode())
	f.Fuzz(func(t *testing.T, cell []byte) {
		p, err := decodePostings(cell)
		if err != nil {
			wantMalformed(t, err)
			return
		}
		again, err := decodePostings(p.encode())
		if err != nil || !slices.Equal(again.values, p.values) || !slices.Equal(again.entries, p.entries) {
			t.Fatalf("%v came back as %v, %v", p, again, err)
		}
		l := newLabelIndex()
		l.add(0, p)
		if values := l.appendValuesAmong(nil, nil, volumeSize); len(values) > len(p.values) || !slices.IsSorted(values) {
			t.Fatalf("values %q from %q", values, p.values)
		}
	})
}

func FuzzPresence(f *testing.F) {
	run := union(nil, roaring.Flip(roaring.New(), 1, 5000))
	f.Add((&windowSlots{0: roaring.BitmapOf(1, 9), 11: run}).encode())
	f.Add(appendBitmap(nil, run))
	f.Add([]byte(";0\x01\x001000000\x00\x00\x00\x0000")) // its first container is empty
	f.Fuzz(func(t *testing.T, cell []byte) {
		if len(cell) < 64 { // a longer one can list billions of windows
			if v, err := decodeVolume(0, cell); err == nil && !v.overlaps(v.hull) {
				t.Fatalf("the volume lies outside its hull, %v", v.hull)
			}
		}
		slots, err := decodeWindowSlots(cell)
		if err != nil {
			wantMalformed(t, err)
			return
		}
		var d day
		d.include(&slots)
		again, err := decodeWindowSlots(d.windows.encode())
		check(t, err)
		for w := range slots {
			if slots[w] != nil && !slices.Equal(slots[w].ToArray(), again[w].ToArray()) {
				t.Fatalf("window %d came back changed", w)
			}
		}
	})
}
