package ycsb

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// Thrift is the address of a Thrift gateway, which is spoken to in the binary protocol, unframed.
type Thrift string

// Connect implements Store.
func (addr Thrift) Connect(context.Context) (Client, error) {
	config := &thrift.TConfiguration{SocketTimeout: patience}
	transport := thrift.NewTBufferedTransport(thrift.NewTSocketConf(string(addr), config), 64<<10)
	if err := transport.Open(); err != nil {
		return nil, err
	}
	protocol := thrift.NewTBinaryProtocolConf(transport, config)
	return &thriftClient{TTransport: transport, rpc: thrift.NewTStandardClient(protocol, protocol)}, nil
}

type thriftClient struct {
	thrift.TTransport
	rpc   *thrift.TStandardClient
	cells []Cell
}

var thriftTable = []byte(tableName)

func (c *thriftClient) Put(ctx context.Context, cells []Cell) error {
	var batches []fields
	for row := range byRow(cells) {
		mutations := make([]fields, len(row))
		for i, cell := range row {
			mutations[i] = fields{2: append([]byte(familyPrefix), cell.Column...), 3: cell.Value}
		}
		batches = append(batches, fields{1: row[0].Row, 2: mutations})
	}
	return c.call(ctx, "mutateRows", fields{1: thriftTable, 2: batches}, nil)
}

func (c *thriftClient) Get(ctx context.Context, row []byte, visit Visitor) error {
	return c.call(ctx, "getRowWithColumns", fields{1: thriftTable, 2: row}, c.rowReader(visit))
}

// Scan takes three calls, as the gateway has no scan in one.
func (c *thriftClient) Scan(ctx context.Context, start []byte, limit int, visit Visitor) error {
	var id int32
	open := fields{1: thriftTable, 2: fields{1: start, 5: int32(limit)}}
	if err := c.call(ctx, "scannerOpenWithScan", open, func(r *thriftReader) { id = read(r, r.ReadI32) }); err != nil {
		return err
	}
	if err := c.call(ctx, "scannerGetList", fields{1: id, 2: int32(limit)}, c.rowReader(visit)); err != nil {
		return err
	}
	return c.call(ctx, "scannerClose", fields{1: id}, nil)
}

func (c *thriftClient) call(ctx context.Context, method string, args fields, result func(*thriftReader)) error {
	_, err := c.rpc.Call(ctx, method, args, reply{readResult: result})
	return err
}

// rowReader reads a list of TRowResult, whose columns are a map and so in no order.
func (c *thriftClient) rowReader(visit Visitor) func(*thriftReader) {
	return func(r *thriftReader) {
		for rows := r.listSize(); rows > 0 && r.err == nil; rows-- {
			var key []byte
			c.cells = c.cells[:0]
			for id := range r.fields(1, 2) {
				if id == 1 {
					key = read(r, r.ReadBinary)
				} else {
					c.readColumns(r)
				}
			}
			slices.SortFunc(c.cells, func(a, b Cell) int { return bytes.Compare(a.Column, b.Column) })
			for _, cell := range c.cells {
				visit(key, bytes.TrimPrefix(cell.Column, []byte(familyPrefix)), cell.Value)
			}
		}
	}
}

func (c *thriftClient) readColumns(r *thriftReader) {
	for n := r.mapSize(); n > 0 && r.err == nil; n-- {
		cell := Cell{Column: read(r, r.ReadBinary)}
		for range r.fields(1, 1) {
			cell.Value = read(r, r.ReadBinary)
		}
		c.cells = append(c.cells, cell)
	}
}
