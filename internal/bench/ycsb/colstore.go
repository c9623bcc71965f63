package ycsb

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
)

// schema has the defaults, but for Pebble's codec.
func schema() colstore.TableSchema {
	return colstore.TableSchema{
		Name: tableName, Families: []colstore.FamilySchema{{Name: familyName, Compression: colstore.Snappy}},
	}
}

type colstoreEngine struct {
	*colstore.Store
	dir    *watchedDir
	table  *colstore.Table
	family *colstore.Family
}

// OpenColstore makes the suite's table in a new store.
func OpenColstore(path string, suite Suite) (Engine, error) {
	dir, err := storage.OpenDir(path)
	if err != nil {
		return nil, err
	}
	e := &colstoreEngine{dir: &watchedDir{Dir: dir}}
	if e.Store, err = colstore.Open(colstore.Options{Storage: e.dir, Memory: suite.Memory}); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	if e.table, err = e.CreateTable(schema()); err == nil {
		e.family, err = e.table.Family(familyName)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *colstoreEngine) Busy() bool       { return e.dir.writing.Load() > 0 }
func (e *colstoreEngine) FileBytes() int64 { return e.Stats().FileBytes }
func (e *colstoreEngine) Close() error     { return errors.Join(e.Store.Close(), e.dir.Close()) }

func (e *colstoreEngine) Connect(context.Context) (Client, error) {
	return &colstoreClient{e.table, e.family, e.NewBatch()}, nil
}

type colstoreClient struct {
	table  *colstore.Table
	family *colstore.Family
	batch  *colstore.Batch
}

func (c *colstoreClient) Put(ctx context.Context, cells []Cell) error {
	for _, cell := range cells {
		c.batch.Put(c.family, cell.Row, cell.Column, cell.Value)
	}
	return c.batch.Commit(ctx)
}

func (c *colstoreClient) Get(_ context.Context, row []byte, visit Visitor) error {
	cells, err := c.table.Get(row, colstore.Selection{})
	visitCells(cells, visit)
	return err
}

func (c *colstoreClient) Scan(_ context.Context, start []byte, limit int, visit Visitor) error {
	scanner, err := c.table.Scan(colstore.Selection{}, colstore.KeyRange{Start: start})
	if err != nil {
		return err
	}
	return visitRows(scanner, limit, visit)
}

func (c *colstoreClient) Close() error { return nil }

func visitCells(cells []colstore.Cell, visit Visitor) {
	for i := range cells {
		visit(cells[i].Row, cells[i].Qualifier, cells[i].Value)
	}
}

// visitRows closes the scanner.
func visitRows(scanner service.Scanner, limit int, visit Visitor) error {
	defer scanner.Close()
	rows := rowLimit{left: limit}
	for scanner.Next() {
		cell := scanner.Cell()
		if !rows.admits(cell.Row) {
			break
		}
		visit(cell.Row, cell.Qualifier, cell.Value)
	}
	return scanner.Err()
}

// A watchedDir counts the files being written, which shows flushes and compactions.
type watchedDir struct {
	*storage.Dir
	writing atomic.Int64
}

func (d *watchedDir) Create(name string) (storage.Writer, error) {
	w, err := d.Dir.Create(name)
	if err != nil {
		return nil, err
	}
	d.writing.Add(1)
	return watchedWriter{w, sync.OnceFunc(func() { d.writing.Add(-1) })}, nil
}

type watchedWriter struct {
	storage.Writer
	done func()
}

func (w watchedWriter) Commit() error {
	defer w.done()
	return w.Writer.Commit()
}

func (w watchedWriter) Abort() {
	defer w.done()
	w.Writer.Abort()
}
