package ycsb

import (
	"bytes"
	"context"
	"iter"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
)

// Remote is the Go client's door: the address of a server's main port.
type Remote string

// CreateTable makes the table that all of the server's doors use.
func (addr Remote) CreateTable(ctx context.Context) error {
	client, err := remote.Dial(string(addr))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.CreateTable(ctx, schema())
}

// Connect implements Store.
func (addr Remote) Connect(context.Context) (Client, error) {
	client, err := remote.Dial(string(addr))
	if err != nil {
		return nil, err
	}
	return remoteClient{client}, nil
}

type remoteClient struct{ server *remote.Client }

func (c remoteClient) Put(ctx context.Context, cells []Cell) error {
	var mutations []*colstore.Mutation
	for row := range byRow(cells) {
		m := &colstore.Mutation{Row: row[0].Row, Changes: make([]colstore.Change, 0, len(row))}
		for _, cell := range row {
			m.Put(familyName, cell.Column, cell.Value)
		}
		mutations = append(mutations, m)
	}
	return c.server.Mutate(ctx, tableName, mutations...)
}

func (c remoteClient) Get(ctx context.Context, row []byte, visit Visitor) error {
	rows, err := c.server.Get(ctx, tableName, service.Read{}, row)
	for _, cells := range rows {
		visitCells(cells, visit)
	}
	return err
}

func (c remoteClient) Scan(ctx context.Context, start []byte, limit int, visit Visitor) error {
	scanner, err := c.server.Scan(ctx, tableName, service.Scan{Ranges: []colstore.KeyRange{{Start: start}}, Limit: limit})
	if err != nil {
		return err
	}
	return visitRows(scanner, limit, visit)
}

func (c remoteClient) Close() error {
	c.server.Close()
	return nil
}

// byRow yields the cells of one row after another.
func byRow(cells []Cell) iter.Seq[[]Cell] {
	return func(yield func([]Cell) bool) {
		for len(cells) > 0 {
			n := 1
			for n < len(cells) && bytes.Equal(cells[n].Row, cells[0].Row) {
				n++
			}
			if !yield(cells[:n]) {
				return
			}
			cells = cells[n:]
		}
	}
}
