package thrift

import (
	"context"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"
)

// maxElements bounds the elements of all the lists of a request together, since
// one byte on the wire can become a struct in memory.
const maxElements = 2_000_000

// fields points to where a struct's fields go: field 1 first. A field that has
// no place, or a nil one, is skipped.
type fields []any

// record is a struct that clients send.
type record interface {
	// fields also gives the record its defaults.
	fields() fields
}

// decoder reads one request. It leaves out the protocol's calls that end a field,
// a container or a message, which do nothing in the binary and compact protocols.
type decoder struct {
	ctx      context.Context
	in       thrift.TProtocol
	elements int
}

func (d *decoder) structure(targets fields) error {
	if _, err := d.in.ReadStructBegin(d.ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := d.in.ReadFieldBegin(d.ctx)
		switch {
		case err != nil:
			return err
		case kind == thrift.STOP:
			return d.in.ReadStructEnd(d.ctx)
		case id < 1 || int(id) > len(targets) || targets[id-1] == nil:
			err = d.in.Skip(d.ctx, kind)
		default:
			err = d.value(kind, targets[id-1])
		}
		if err != nil {
			return fmt.Errorf("field %d: %w", id, err)
		}
	}
}

// value refuses a value of the wrong type. Skipping it, as generated code does,
// could widen a delete or a scan.
func (d *decoder) value(kind thrift.TType, target any) error {
	switch t := target.(type) {
	case *[]byte:
		return readScalar(d, kind, thrift.STRING, t, d.in.ReadBinary)
	case *string:
		return readScalar(d, kind, thrift.STRING, t, d.in.ReadString)
	case *bool:
		return readScalar(d, kind, thrift.BOOL, t, d.in.ReadBool)
	case *int32:
		return readScalar(d, kind, thrift.I32, t, d.in.ReadI32)
	case *int64:
		return readScalar(d, kind, thrift.I64, t, d.in.ReadI64)
	case **int64:
		*t = new(int64)
		return d.value(kind, *t)
	case *[][]byte:
		return readList(d, kind, t)
	case *[]mutation:
		return readList(d, kind, t)
	case *[]batchMutation:
		return readList(d, kind, t)
	case *[]increment:
		return readList(d, kind, t)
	case *[]columnDescriptor:
		return readList(d, kind, t)
	case *attributes:
		return d.attributes(kind, t)
	case record:
		return d.value(kind, t.fields())
	case fields:
		if kind != thrift.STRUCT {
			return mismatch(kind, thrift.STRUCT)
		}
		return d.structure(t)
	}
	panic(fmt.Sprintf("thrift: cannot decode into a %T", target))
}

func readScalar[T any](d *decoder, kind, want thrift.TType, target *T, read func(context.Context) (T, error)) (err error) {
	if kind != want {
		return mismatch(kind, want)
	}
	*target, err = read(d.ctx)
	return err
}

func readList[T any](d *decoder, kind thrift.TType, list *[]T) error {
	if kind != thrift.LIST {
		return mismatch(kind, thrift.LIST)
	}
	kind, size, err := d.in.ReadListBegin(d.ctx)
	if err != nil {
		return err
	}
	if d.elements += size; d.elements > maxElements {
		return fmt.Errorf("the lists of a request may have at most %d elements together", maxElements)
	}
	*list = make([]T, 0, thrift.PreallocSize(size))
	for i := 0; i < size && err == nil; i++ {
		*list = append(*list, *new(T))
		err = d.value(kind, &(*list)[i])
	}
	return err
}

func (d *decoder) attributes(kind thrift.TType, a *attributes) error {
	if kind != thrift.MAP {
		return mismatch(kind, thrift.MAP)
	}
	keyKind, valueKind, size, err := d.in.ReadMapBegin(d.ctx)
	for ; size > 0 && err == nil; size-- {
		var key string
		var value []byte
		if err = d.value(keyKind, &key); err == nil {
			err = d.value(valueKind, &value)
		}
		if a.refusal == nil {
			a.set(key, value)
		}
	}
	return err
}

func mismatch(got, want thrift.TType) error {
	return fmt.Errorf("got a %v in place of a %v", got, want)
}
