package encrypted_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
)

// Sizes from docs/formats/encryption.md.
const (
	headerSize      = 76
	chunkSize       = 4096
	frameHeaderSize = 32
)

var (
	oldKey, newKey = strings.Repeat("a1", 32), strings.Repeat("b2", 32)

	oldKeys, newKeys, bothKeys = keysOf(oldKey), keysOf(newKey), keysOf(oldKey, newKey)

	errDisk = errors.New("disk error")
)

func keysOf(lines ...string) *encrypted.Keys {
	return must(encrypted.ParseKeys([]byte(strings.Join(lines, "\n"))))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func randomBytes(rng *rand.Rand, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(rng.Uint32()), byte(rng.Uint32())}).Read(data)
	return data
}

type files map[string][]byte

func filesOf(s storage.Storage) files {
	all := files{}
	for _, name := range must(s.List()) {
		all[name] = must(storage.ReadFile(s, name))
	}
	return all
}

func (f files) disk() *storage.Memory {
	disk := storage.NewMemory()
	for name, data := range f {
		check(storage.WriteFile(disk, name, data))
	}
	return disk
}

// readStored decrypts stored as a file of the given name.
func readStored(name string, stored []byte) ([]byte, error) {
	return storage.ReadFile(encrypted.Wrap(files{name: stored}.disk(), oldKeys), name)
}

func requireDamage(t *testing.T, err error, name string, about ...any) {
	t.Helper()
	if damage, ok := errors.AsType[*storage.CorruptionError](err); !ok || damage.File != name {
		t.Fatalf("%v: got %v, want damage in %s", about, err, name)
	}
}

var schema = colstore.TableSchema{Name: "t", Families: []colstore.FamilySchema{{Name: "f"}}}

func put(t testing.TB, table *colstore.Table, row int) error {
	return table.Mutate(t.Context(), colstore.NewMutation(fmt.Appendf(nil, "row%03d", row)).PutAt("f", nil, 1, []byte("secret")))
}

// readRows opens a copy of a store, and lists its rows.
func readRows(t testing.TB, stored files, keys *encrypted.Keys) (rows []string, err error) {
	s, err := encrypted.Open(stored.disk(), keys)
	if err != nil {
		return nil, err
	}
	store, err := colstore.Open(colstore.Options{Storage: s})
	if err != nil {
		return nil, err
	}
	defer store.Close()
	table, err := store.Table("t")
	if err != nil {
		return nil, err
	}
	scanner, err := table.Scan(colstore.Selection{})
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	for scanner.Next() {
		require.Equal(t, "secret", string(scanner.Cell().Value))
		rows = append(rows, string(scanner.Cell().Row))
	}
	return rows, scanner.Err()
}

var fourRows = []string{"row000", "row001", "row002", "row003"}

// killedStore has fourRows: two in files, one of which only a snapshot still
// holds, and two in its log. keys may be nil.
func killedStore(t testing.TB, keys *encrypted.Keys) files {
	disk := storage.NewMemory()
	store := must(colstore.Open(colstore.Options{Storage: must(encrypted.Open(disk, keys))}))
	defer store.Close()
	table := must(store.CreateTable(schema))
	check(errors.Join(put(t, table, 0), table.Snapshot(t.Context(), "s"), put(t, table, 1), store.Flush(t.Context()), store.Compact(t.Context())))
	check(errors.Join(put(t, table, 2), put(t, table, 3)))
	return filesOf(disk)
}
