package index

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/halitedb/halite/colstore"
)

// Kind is a kind of name. Each has its own UIDs, which start at 1.
type Kind string

// The kinds, as they are stored.
const (
	Metric   Kind = "metric"
	TagKey   Kind = "tagk"
	TagValue Kind = "tagv"
)

// A name's row has its UID in the family of its kind, so that one kind can be
// listed without reading the others. In the other families the qualifier is the kind.
const (
	nameFamily    = "name"
	counterFamily = "counter"
	counterRow    = "\x00"
)

// uidTable has a row for each name and one for each UID.
type uidTable struct{ table *table }

func openUIDTable(store *colstore.Store) (uidTable, error) {
	t, err := openTable(store, colstore.TableSchema{
		Name: UIDTableName,
		Families: []colstore.FamilySchema{
			{Name: string(Metric)}, {Name: string(TagKey)}, {Name: string(TagValue)}, {Name: nameFamily}, {Name: counterFamily},
		},
	})
	return uidTable{t}, err
}

// find returns the stored UID of a name, or 0.
func (t uidTable) find(kind Kind, name string) (uid uint32, err error) {
	if name == "" || len(name) > colstore.MaxRowKeySize {
		return 0, nil
	}
	err = t.table.readRow(string(kind), []byte(name), nil, func(_, value []byte) error {
		if len(value) != 4 {
			return fmt.Errorf("%w: UID %x", ErrMalformed, value)
		}
		uid = binary.BigEndian.Uint32(value)
		return nil
	})
	return uid, err
}

// name returns the name that has a UID, or "".
func (t uidTable) name(kind Kind, uid uint32) (name string, err error) {
	err = t.table.readRow(nameFamily, binary.BigEndian.AppendUint32(nil, uid), nil, func(qualifier, value []byte) error {
		if Kind(qualifier) == kind {
			name = string(value)
		}
		return nil
	})
	return name, err
}

// reserve takes n UIDs from the kind's counter, and returns the first.
func (t uidTable) reserve(ctx context.Context, kind Kind, n int64) (int64, error) {
	last, err := t.table.Increment(ctx, []byte(counterRow), counterFamily, []byte(kind), n)
	if err != nil {
		return 0, fmt.Errorf("reserve %s UIDs: %w", kind, err)
	}
	if last > math.MaxUint32 {
		return 0, fmt.Errorf("all %s UIDs are taken", kind)
	}
	return last - n + 1, nil
}

func (t uidTable) write(b *batch, kind Kind, name string, uid uint32) {
	encoded := binary.BigEndian.AppendUint32(nil, uid)
	t.table.put(b, string(kind), []byte(name), nil, encoded)
	t.table.put(b, nameFamily, encoded, []byte(kind), []byte(name))
}
