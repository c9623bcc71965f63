package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
)

// The ID space of a bucket. A series' place in its volume is its slot. Slot 0 is
// never assigned, so that it can mean "none".
const (
	pageBits   = 12
	pageSize   = 1 << pageBits
	volumeSize = 1 << 16
)

// volumeOf returns the first ID of the volume that holds id.
func volumeOf(id uint64) uint64 { return id &^ (volumeSize - 1) }

// The families of the index table.
const (
	headFamily     = "head"
	recordFamily   = "record"
	postingsFamily = "postings"
	hashFamily     = "hash"
	dayFamily      = "day"
)

// cellTime is the timestamp of every cell, so that write order alone decides
// between two of them, whatever the clock does.
const cellTime = 0

// table is a colstore table whose cells are all written at cellTime.
type table struct {
	*colstore.Table
	families map[string]*colstore.Family
}

// The tables of this package.
const (
	TableName    = "tsdb_index"
	UIDTableName = "tsdb_uid"
)

// Splits returns the keys at which a table is cut into one region for each bucket.
func Splits(buckets int) (splits [][]byte) {
	for salt := 1; salt < buckets; salt++ {
		splits = append(splits, []byte{byte(salt)})
	}
	return splits
}

func openIndexTable(store *colstore.Store, buckets int) (*table, error) {
	return openTable(store, colstore.TableSchema{
		Name:        TableName,
		SplitPrefix: 1,
		Families: []colstore.FamilySchema{
			{Name: headFamily},
			{Name: recordFamily},
			{Name: postingsFamily},
			{Name: hashFamily, Compression: colstore.NoCompression, BlockSize: 4 << 10, Bloom: colstore.NoBloom},
			{Name: dayFamily},
		},
	}, Splits(buckets)...)
}

// blockSize favours compression, since what is read is cached in decoded form.
const blockSize = 16 << 10

// EnsureTable opens the table that schema describes, creating it if need be.
func EnsureTable(store *colstore.Store, schema colstore.TableSchema, splits ...[]byte) (*colstore.Table, error) {
	t, err := store.Table(schema.Name)
	if errors.Is(err, colstore.ErrNoTable) {
		for i := range schema.Families {
			f := &schema.Families[i]
			f.BlockSize = cmp.Or(f.BlockSize, blockSize)
		}
		if t, err = store.CreateTable(schema, splits...); errors.Is(err, colstore.ErrTableExists) { // another node was quicker
			t, err = store.Table(schema.Name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open table %s: %w", schema.Name, err)
	}
	return t, nil
}

func openTable(store *colstore.Store, schema colstore.TableSchema, splits ...[]byte) (*table, error) {
	stored, err := EnsureTable(store, schema, splits...)
	if err != nil {
		return nil, err
	}
	t := &table{stored, map[string]*colstore.Family{}}
	for _, f := range schema.Families {
		if t.families[f.Name], err = stored.Family(f.Name); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// batch is a colstore batch that knows roughly how large it is.
type batch struct {
	cells *colstore.Batch
	size  int
}

// isLarge tells when to stop adding, well before colstore would refuse the batch.
func (b *batch) isLarge() bool { return b.size >= 4<<20 }

func (b *batch) reset() {
	b.cells.Reset()
	b.size = 0
}

func (b *batch) commit(ctx context.Context) error {
	defer b.reset()
	return b.cells.Commit(ctx)
}

func (t *table) put(batch *batch, family string, row, qualifier, value []byte) {
	batch.cells.PutAt(t.families[family], row, qualifier, cellTime, value)
	batch.size += len(row) + len(qualifier) + len(value)
}

func (t *table) deleteRow(batch *batch, family string, row []byte) {
	everyCell := colstore.Deletion{Columns: colstore.Columns{Family: family}, Times: new(column.AllTime())}
	batch.cells.Mutate(t.Table, colstore.NewMutation(row).Delete(everyCell))
}

// replace puts a cell, or deletes it if value is empty.
func (t *table) replace(batch *batch, family string, row, qualifier, value []byte) {
	if len(value) > 0 {
		t.put(batch, family, row, qualifier, value)
		return
	}
	oneCell := colstore.Deletion{Columns: colstore.Column(family, qualifier), Times: new(column.AllTime())}
	batch.cells.Mutate(t.Table, colstore.NewMutation(row).Delete(oneCell))
}

// readCell returns a cell's value, or nil if there is none.
func (t *table) readCell(family string, row, qualifier []byte) ([]byte, error) {
	cells, err := t.Get(row, colstore.Selection{Columns: []colstore.Columns{colstore.Column(family, qualifier)}})
	if err != nil || len(cells) == 0 {
		return nil, err
	}
	return cells[0].Value, nil
}

// readRow calls visit for each cell of a family's row, from the given qualifier
// on. The slices are visit's to keep.
func (t *table) readRow(family string, row, from []byte, visit func(qualifier, value []byte) error) error {
	cells, err := t.Get(row, colstore.Selection{Columns: []colstore.Columns{{Family: family, Start: from}}})
	for i := 0; err == nil && i < len(cells); i++ {
		err = visit(cells[i].Qualifier, cells[i].Value)
	}
	if err != nil {
		return fmt.Errorf("read index row %x, family %s: %w", row, family, err)
	}
	return nil
}

// rangeKey names a page or a volume by its first ID.
type rangeKey struct {
	salt  uint64 // widened, since a key without padding hashes faster
	first uint64
}

func (k rangeKey) row() []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 32), byte(k.salt)), k.first)
}

// labelKey names the postings of one label in one volume.
type labelKey struct {
	volume rangeKey
	name   string
}

func (k labelKey) row() []byte { return append(k.volume.row(), k.name...) }

// dayKey names the presence of one volume on one day.
type dayKey struct {
	volume rangeKey
	day    uint32
}

func (k dayKey) row() []byte { return binary.BigEndian.AppendUint32(k.volume.row(), k.day) }

// hashRowKey names the hashes of a bucket that begin with the same bits.
type hashRowKey struct{ salt, prefix uint16 }

func (k hashRowKey) row() []byte {
	return binary.BigEndian.AppendUint16([]byte{byte(k.salt)}, k.prefix)
}

func idBytes(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }
