package wal

import (
	"errors"
	"slices"
	"testing"

	"github.com/halitedb/halite/colstore/storage"
)

func threeRecords(t testing.TB) []byte {
	disk := storage.NewMemory()
	w, err := Create(disk, "log", 7)
	for _, payload := range []string{"one", "two", "three"} {
		err = errors.Join(err, w.Commit(append(NewRecord(nil), payload...)))
	}
	data, readErr := storage.ReadFile(disk, "log")
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return data
}

func replay(data []byte, number uint64, mayBeTorn bool) (got string, err error) {
	disk := storage.NewMemory()
	_ = storage.WriteFile(disk, "log", data)
	err = Replay(disk, "log", number, mayBeTorn, func(payload []byte) error {
		got += string(payload) + " "
		return nil
	})
	return got, err
}

func TestATornEndIsToldFromDamage(t *testing.T) {
	log := threeRecords(t)
	flipped := func(fromEnd int) []byte {
		data := slices.Clone(log)
		data[len(data)-fromEnd] ^= 1
		return data
	}
	f := func(name string, data []byte, mayBeTorn bool, want string, wantDamage bool) {
		t.Helper()
		got, err := replay(data, 7, mayBeTorn)
		if _, damaged := errors.AsType[*storage.CorruptionError](err); got != want || damaged != wantDamage || !damaged && err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	f("whole", log, false, "one two three ", false)
	f("zeros follow", append(slices.Clone(log), make([]byte, 100)...), false, "one two three ", false)
	f("empty", nil, true, "", false)
	unsealed := func(data []byte) []byte { return data[:len(data)-sealSize] }
	f("no seal", unsealed(log), false, "one two three ", false)
	f("seal cut short", log[:len(log)-1], false, "one two three ", false)
	f("seal bad", flipped(1), false, "one two three ", false)
	f("middle seal bad", flipped(sealSize+len("three")+headerSize+1), true, "one two three ", false)
	f("cut short", log[:len(log)-sealSize-1], true, "one two ", false)
	f("last record bad, and never synced", unsealed(flipped(sealSize+1)), true, "one two ", false)
	f("last record bad, though synced", flipped(sealSize+1), true, "one two ", true)
	f("last record of an older log bad", unsealed(flipped(sealSize+1)), false, "one two ", true)
	f("middle record bad", flipped(2*sealSize+headerSize+len("three")+1), true, "one ", true)
	if got, _ := replay(log, 8, true); got != "" {
		t.Errorf("another log's records were replayed: %q", got)
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(threeRecords(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, _ := replay(data, 7, true); len(got) > len(data) {
			t.Errorf("%d bytes of records from a log of %d", len(got), len(data))
		}
	})
}
