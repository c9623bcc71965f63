package ycsb

import (
	"context"
	"runtime"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// A pebbleEngine has a key for each cell: the row, then the column.
type pebbleEngine struct{ *pebble.DB }

// OpenPebble makes a new database, with the settings that docs/benchmark.md explains.
func OpenPebble(path string, suite Suite) (Engine, error) {
	// With the row as a key's prefix, Bloom filters know rows and blocks store each row's key once.
	byRow := *pebble.DefaultComparer
	byRow.Name, byRow.ImmediateSuccessor = "ycsb.row", nil
	byRow.Split = func(key []byte) int { return min(len(key), keySize) }

	options := &pebble.Options{
		Comparer: &byRow, FormatMajorVersion: pebble.FormatNewest, Logger: quietLogger{pebble.DefaultLogger},
		CacheSize:                  suite.Memory, // from which Pebble takes its memtables
		MemTableSize:               uint64(suite.Memory / 3),
		L0StopWritesThreshold:      1000,
		CompactionConcurrencyRange: func() (int, int) { return 1, runtime.GOMAXPROCS(0) },
	}
	// Or it would take a row's later cells for old versions, and move them out of the row's block.
	options.Experimental.SpanPolicyFunc = func([]byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{DisableValueSeparationBySuffix: true}, nil, nil
	}
	blockSize := 4 << 10
	if suite.Columns*suite.ValueSize > blockSize {
		blockSize = 32 << 10
	}
	for i := range options.Levels {
		options.Levels[i] = pebble.LevelOptions{
			BlockSize: blockSize, FilterPolicy: bloom.FilterPolicy(10),
			Compression: func() *sstable.CompressionProfile { return sstable.SnappyCompression },
		}
	}
	db, err := pebble.Open(path, options)
	if err != nil {
		return nil, err
	}
	return pebbleEngine{db}, nil
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func (e pebbleEngine) Flush(context.Context) error { return e.DB.Flush() }
func (e pebbleEngine) FileBytes() int64            { return e.Metrics().Total().TablesSize }

func (e pebbleEngine) Busy() bool {
	m := e.Metrics()
	return m.Flush.NumInProgress+m.Compact.NumInProgress > 0
}

func (e pebbleEngine) Connect(context.Context) (Client, error) {
	return &pebbleClient{e.DB, e.NewBatch()}, nil
}

type pebbleClient struct {
	db    *pebble.DB
	batch *pebble.Batch
}

func (c *pebbleClient) Put(_ context.Context, cells []Cell) error {
	c.batch.Reset()
	for _, cell := range cells {
		op := c.batch.SetDeferred(keySize+len(cell.Column), len(cell.Value))
		copy(op.Key, cell.Row)
		copy(op.Key[keySize:], cell.Column)
		copy(op.Value, cell.Value)
		if err := op.Finish(); err != nil {
			return err
		}
	}
	return c.batch.Commit(pebble.Sync)
}

func (c *pebbleClient) Get(_ context.Context, row []byte, visit Visitor) error {
	return c.read((*pebble.Iterator).SeekPrefixGE, row, 1, visit)
}

func (c *pebbleClient) Scan(_ context.Context, start []byte, limit int, visit Visitor) error {
	return c.read((*pebble.Iterator).SeekGE, start, limit, visit)
}

func (c *pebbleClient) read(seek func(*pebble.Iterator, []byte) bool, start []byte, limit int, visit Visitor) error {
	iter, err := c.db.NewIter(nil)
	if err != nil {
		return err
	}
	rows := rowLimit{left: limit}
	for ok := seek(iter, start); ok && rows.admits(iter.Key()[:keySize]); ok = iter.Next() {
		key := iter.Key()
		visit(key[:keySize], key[keySize:], iter.Value())
	}
	return iter.Close() // which returns the iterator's error
}

func (c *pebbleClient) Close() error { return c.batch.Close() }
