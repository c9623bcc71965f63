package thrift

import (
	"context"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/halitedb/halite/colstore"
)

// result writes the fields of a reply. That of a void method is nil.
type result func(*encoder)

// returned is the field of a reply that holds the method's value.
const returned = 0

// encoder writes one reply, to memory, so that nothing can fail. As the decoder
// does, it leaves out the calls that end a field, a container or a message.
type encoder struct {
	ctx  context.Context
	out  thrift.TProtocol
	name []byte // scratch
}

func (e *encoder) message(name string, kind thrift.TMessageType, sequence int32, body result) {
	_ = e.out.WriteMessageBegin(e.ctx, name, kind, sequence)
	e.begin()
	if body != nil {
		body(e)
	}
	e.end()
}

// begin and end enclose the fields of a struct.
func (e *encoder) begin() { _ = e.out.WriteStructBegin(e.ctx, "") }

func (e *encoder) end() {
	_ = e.out.WriteFieldStop(e.ctx)
	_ = e.out.WriteStructEnd(e.ctx)
}

// field announces the value that is written next.
func (e *encoder) field(id int16, kind thrift.TType) *encoder {
	_ = e.out.WriteFieldBegin(e.ctx, "", kind, id)
	return e
}

func (e *encoder) binary(v []byte) { _ = e.out.WriteBinary(e.ctx, v) }
func (e *encoder) text(v string)   { _ = e.out.WriteString(e.ctx, v) }

func (e *encoder) binaryField(id int16, v []byte) { e.field(id, thrift.STRING).binary(v) }
func (e *encoder) textField(id int16, v string)   { e.field(id, thrift.STRING).text(v) }
func (e *encoder) boolField(id int16, v bool)     { _ = e.field(id, thrift.BOOL).out.WriteBool(e.ctx, v) }
func (e *encoder) i8Field(id int16, v int8)       { _ = e.field(id, thrift.BYTE).out.WriteByte(e.ctx, v) }
func (e *encoder) i32Field(id int16, v int32)     { _ = e.field(id, thrift.I32).out.WriteI32(e.ctx, v) }
func (e *encoder) i64Field(id int16, v int64)     { _ = e.field(id, thrift.I64).out.WriteI64(e.ctx, v) }

// listField announces size elements.
func (e *encoder) listField(id int16, of thrift.TType, size int) {
	_ = e.field(id, thrift.LIST).out.WriteListBegin(e.ctx, of, size)
}

// mapField announces size pairs of a name and a struct.
func (e *encoder) mapField(id int16, size int) {
	_ = e.field(id, thrift.MAP).out.WriteMapBegin(e.ctx, thrift.STRING, thrift.STRUCT, size)
}

// cell writes a TCell.
func (e *encoder) cell(c *colstore.Cell) {
	e.begin()
	e.binaryField(1, c.Value)
	e.i64Field(2, c.Timestamp)
	e.end()
}

// row writes a TRowResult of at least one cell.
func (e *encoder) row(cells []colstore.Cell, sorted bool) {
	e.begin()
	e.binaryField(1, cells[0].Row)
	if sorted {
		e.listField(3, thrift.STRUCT, len(cells))
	} else {
		e.mapField(2, len(cells))
	}
	for i := range cells {
		c := &cells[i]
		e.name = append(append(append(e.name[:0], c.Family...), ':'), c.Qualifier...)
		if sorted {
			e.begin()
			e.binaryField(1, e.name)
			e.field(2, thrift.STRUCT).cell(c)
			e.end()
		} else {
			e.binary(e.name)
			e.cell(c)
		}
	}
	e.end()
}

func cellList(cells []colstore.Cell) result {
	return func(e *encoder) {
		e.listField(returned, thrift.STRUCT, len(cells))
		for i := range cells {
			e.cell(&cells[i])
		}
	}
}

func rowList(rows [][]colstore.Cell, sorted bool) result {
	return func(e *encoder) {
		e.listField(returned, thrift.STRUCT, len(rows))
		for _, cells := range rows {
			e.row(cells, sorted)
		}
	}
}

// unknownMethod writes Thrift's own TApplicationException.
func unknownMethod(name string) result {
	return func(e *encoder) {
		e.textField(1, fmt.Sprintf("Halite's Thrift 1 gateway has no method %.64q", name))
		e.i32Field(2, thrift.UNKNOWN_METHOD)
	}
}
