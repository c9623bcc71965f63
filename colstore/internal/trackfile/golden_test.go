package trackfile

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/halitedb/halite/colstore/column"
)

var update = flag.Bool("update", false, "rewrite the golden files; only for a new version of the format")

// exampleTracks are the worked example of docs/formats/track-file.md.
func exampleTracks() []track {
	times := regularTimes(1000, 10, 4)
	return []track{
		{key: []byte{1}, run: column.Run{Times: times, Values: []float64{0, 0, 0, 0}}},
		{key: []byte{2}, run: column.Run{Times: times, Values: []float64{1.5, 2.5, 1.5, 4.5}}},
		{key: []byte{3}, deleted: []column.Span{{From: 5, To: 9}}},
	}
}

func TestFormatPageShowsTheExample(t *testing.T) {
	page, err := os.ReadFile("../../../docs/formats/track-file.md")
	if err != nil {
		t.Fatal(err)
	}
	// The bytes are what comes before the # on the lines of the last code block.
	pieces := strings.Split(string(page), "```")
	var shown []string
	for line := range strings.Lines(pieces[len(pieces)-2]) {
		hex, _, _ := strings.Cut(line, "#")
		shown = append(shown, strings.Fields(hex)...)
	}
	meta, block, pages := payloads(t, encode(t, exampleTracks()))
	if got, want := strings.Join(shown, " "), fmt.Sprintf("% x % x % x", block, pages[0], meta); got != want {
		t.Errorf("the page shows\n%s\nbut the file holds\n%s", got, want)
	}
}

// goldenTracks use every layout, form and coding, both dictionaries and selections.
func goldenTracks() []track {
	s := newSeriesSet()
	times := s.scrapeTimes(800)
	for i := range popularUses + 2 {
		s.add(0, times, constant(float64(i%2)))
	}
	s.add(1, times[100:300], s.walk(column.Int))
	s.add(1, regularTimes(startTime, 1000, 20_000), constant(7))
	s.add(1, times[:3], func(int) column.Number { return column.Number{Kind: column.Empty} })
	s.add(1, times[:3], func(i int) column.Number { return column.Number{Bits: staleMarker * uint64(i/2)} })
	rng := rand.New(rand.NewPCG(3, 3))
	for range 60 {
		own, source := randomTimes(rng), randomSource(rng)
		s.add(2, pick(rng, own[:min(len(own), 100)], randomSubset(rng, times[:200]), times), func(int) column.Number { return source() })
	}
	s.tracks[0].deleted = []column.Span{{From: -5, To: 5}, {From: startTime, To: column.AllTime().To}}
	return sortTracks(s.tracks)
}

// TestGoldenFile decodes a file written in the past. Its listing has a line for
// each track, with a hash of the cells that went in.
func TestGoldenFile(t *testing.T) {
	const filePath, listingPath = "testdata/golden.tracks", "testdata/golden.txt"
	describe := func(key []byte, deleted []column.Span, run *column.Run) string {
		hash := sha256.New()
		for i, at := range run.Times {
			fmt.Fprintln(hash, at, uint8(run.Kind(i)), run.At(i).Bits)
		}
		return fmt.Sprintf("%x %d %.8x %d\n", key, run.Len(), hash.Sum(nil), deleted)
	}
	if *update {
		tracks := goldenTracks()
		var listing []byte
		for _, tr := range tracks {
			listing = append(listing, describe(tr.key, tr.deleted, &tr.run)...)
		}
		if err := errors.Join(os.WriteFile(filePath, encode(t, tracks), 0o644), os.WriteFile(listingPath, listing, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	data, dataErr := os.ReadFile(filePath)
	listing, err := os.ReadFile(listingPath)
	if err := errors.Join(dataErr, err); err != nil {
		t.Fatal(err)
	}
	c := open(t, data)
	for want := range strings.Lines(string(listing)) {
		var run column.Run
		if !c.Next() || c.AppendRun(&run, column.AllTime()) != nil {
			t.Fatalf("cannot read %s", want)
		}
		if got := describe(c.Key(), c.Deleted(), &run); got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
	if c.Next() || c.Err() != nil {
		t.Errorf("no clean end: %v", c.Err())
	}
}
