package colstore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cellfile"
	"github.com/halitedb/halite/colstore/internal/wire"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/internal/fuzzkit"
)

var fuzzSchema = TableSchema{Name: "t", Families: []FamilySchema{
	{Name: "f"}, {Name: "p", Packing: &Packing{RowKeyLen: 5, Period: 1000}},
}}.normalized()

// FuzzRecord checks that whatever a replay accepts can be flushed and read.
func FuzzRecord(f *testing.F) {
	namer, track := trackNamer{log: 1}, Handle{family: 2<<keyLenBits | 1}
	f.Add(namer.appendCells(appendPut(appendClock(nil, 5), 1, []byte("r"), nil, clockStamp, []byte("v")), []appended{{&track, 7, 1, column.Int}}))
	f.Add(appendDeletion(appendSpanDeletion(nil, 2, track.Key(), column.AllTime()), 2, []byte("12345"), &Deletion{}))
	labelled := appendPut(appendExpression(nil, "a|b"), 2, []byte("12345"), []byte{0, 0, 0, 1}, clockStamp, nil)
	f.Add(appendDeletion(appendExpression(labelled, "!a"), 1, []byte("r"), &Deletion{}))
	f.Fuzz(func(t *testing.T, record []byte) {
		s, err := Open(Options{Storage: storage.NewMemory()})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		table, _ := s.CreateTable(fuzzSchema)
		if s.apply(record) != nil {
			return
		}
		s.swapMemtables()
		if err := s.flushFrozen(t.Context()); err != nil {
			t.Fatal(err)
		}
		scanner, _ := table.Scan(Selection{})
		defer scanner.Close()
		for scanner.Next() {
		}
		if scanner.Err() != nil {
			t.Fatal(scanner.Err())
		}
	})
}

func FuzzManifest(f *testing.F) {
	var seeds []string
	for _, name := range []string{"testdata/v1/00000003.manifest", "testdata/v1-shared/00000006.manifest"} {
		data, err := os.ReadFile(name)
		require.NoError(f, err)
		m, err := decodeManifest(name, data)
		require.NoError(f, err)
		text, err := json.Marshal(m)
		require.NoError(f, err)
		seeds = append(seeds, string(text))
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		data := binary.LittleEndian.AppendUint32([]byte(manifestMagic), manifestVersion)
		data = append(data, cellfile.NoCompression.Compress(nil, []byte(text))...)
		m, err := decodeManifest("m", binary.LittleEndian.AppendUint32(data, wire.Checksum(0, data)))
		if err != nil && !storage.IsDamage(err) {
			t.Fatal(err)
		}
		if err != nil {
			return
		}
		// Whatever is accepted must make a layout that a run can install and edit.
		s := &Store{shared: &sharedState{}, self: Run{ID: 1}}
		l := s.layoutOf(m, &layout{})
		l.cutAtOwners()
		l.placement()
		for table, tl := range l.tables {
			s.accessTo(table, tl)
		}
		if err := s.describe(l).validate(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestANewerManifestIsRefusedByName(t *testing.T) {
	disk, data := storage.NewMemory(), binary.LittleEndian.AppendUint32([]byte(manifestMagic), manifestVersion+1)
	err := storage.WriteFile(disk, "00000001.manifest", binary.LittleEndian.AppendUint32(data, wire.Checksum(0, data)))
	if err == nil {
		_, err = Open(Options{Storage: disk})
	}
	if newer, ok := errors.AsType[*storage.VersionError](err); !ok || newer.File != "00000001.manifest" {
		t.Errorf("got %v", err)
	}
}
