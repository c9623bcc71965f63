package ycsb

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
)

const (
	keyPrefix = "user"
	keySize   = len(keyPrefix) + 16
	// textSize is small enough for a CPU's cache, and large enough that a block's values seldom overlap.
	textSize = 512 << 10
)

// A rowID orders rows as their keys do. It is odd for a row that was inserted after the fill.
type rowID uint64

func (id rowID) inserted() bool { return id&1 == 1 }

func (id rowID) appendKey(dst []byte) []byte {
	var raw [8]byte
	return hex.AppendEncode(append(dst, keyPrefix...), binary.BigEndian.AppendUint64(raw[:0], uint64(id)))
}

func parseKey(key []byte) (rowID, bool) {
	if len(key) != keySize || string(key[:len(keyPrefix)]) != keyPrefix {
		return 0, false
	}
	var raw [8]byte
	_, err := hex.Decode(raw[:], key[len(keyPrefix):])
	return rowID(binary.BigEndian.Uint64(raw[:])), err == nil
}

// A model knows what the table must hold. A row's place is its index among the filled rows, in key order.
type model struct {
	seed      uint64
	columns   [][]byte
	valueSize int
	text      []byte // values are pieces of it
	filled    []rowID
	// versions counts the acknowledged updates, by place and client: a client updates one column of a row.
	versions [][Clients]atomic.Uint32
}

func newModel(s Suite, seed uint64) *model {
	m := &model{
		seed: seed, valueSize: s.ValueSize, text: make([]byte, textSize+s.ValueSize),
		filled: make([]rowID, s.Rows), versions: make([][Clients]atomic.Uint32, s.Rows),
	}
	for i := range s.Columns {
		m.columns = append(m.columns, fmt.Appendf(nil, "field%0*d", len(strconv.Itoa(s.Columns-1)), i))
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	for i := range m.text {
		m.text[i] = byte(' ' + rng.IntN(95))
	}
	for n := range m.filled {
		m.filled[n] = m.nthRow(n)
	}
	slices.Sort(m.filled)
	return m
}

// nthRow gives the rows in the order of the fill, which is not that of their keys.
func (m *model) nthRow(n int) rowID { return rowID(scramble(scramble(m.seed)+uint64(n)) &^ 1) }

func (m *model) value(id rowID, column int, version uint32) []byte {
	at := scramble(uint64(id)+uint64(column)<<32+uint64(version)) % textSize
	return m.text[at:][:m.valueSize]
}

// columnOf is the column that a client updates in a row. There are more columns than clients.
func (m *model) columnOf(place, client int) int { return (place + client) % len(m.columns) }

// rowVersions holds a version for each client's column of a row.
type rowVersions [Clients]uint32

func (m *model) versionsAt(place int) (v rowVersions) {
	for client := range v {
		v[client] = m.versions[place][client].Load()
	}
	return v
}
