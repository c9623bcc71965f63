package ycsb

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/apache/thrift/lib/go/thrift"
)

// The binary protocol marks neither the start of a struct nor the end of a field or
// container, so this file leaves out the calls for those.

// fields is a struct to send, indexed by field id. Each is nil, []byte, int32, fields or []fields.
type fields []any

func (f fields) Read(context.Context, thrift.TProtocol) error { return errors.ErrUnsupported }

func (f fields) Write(ctx context.Context, p thrift.TProtocol) (err error) {
	for id, value := range f {
		begin := func(kind thrift.TType) error { return p.WriteFieldBegin(ctx, "", kind, int16(id)) }
		switch value := value.(type) {
		case []byte:
			err = cmp.Or(err, begin(thrift.STRING), p.WriteBinary(ctx, value))
		case int32:
			err = cmp.Or(err, begin(thrift.I32), p.WriteI32(ctx, value))
		case fields:
			err = cmp.Or(err, begin(thrift.STRUCT), value.Write(ctx, p))
		case []fields:
			err = cmp.Or(err, begin(thrift.LIST), p.WriteListBegin(ctx, thrift.STRUCT, len(value)))
			for _, element := range value {
				err = cmp.Or(err, element.Write(ctx, p))
			}
		}
	}
	return cmp.Or(err, p.WriteFieldStop(ctx))
}

// A reply has the method's result, if it has one, as field 0, or an exception as a later one.
type reply struct {
	fields
	readResult func(*thriftReader)
}

func (a reply) Read(ctx context.Context, p thrift.TProtocol) error {
	r := &thriftReader{TProtocol: p, ctx: ctx}
	for id := range r.fields(0, 3) {
		if id == 0 && a.readResult != nil {
			a.readResult(r)
			continue
		}
		for range r.fields(1, 1) {
			message := read(r, r.ReadString)
			return cmp.Or(r.err, errors.New(message))
		}
	}
	return r.err
}

// A thriftReader reads nothing after its first error.
type thriftReader struct {
	thrift.TProtocol
	ctx context.Context
	err error
}

func read[T any](r *thriftReader, method func(context.Context) (T, error)) (value T) {
	if r.err == nil {
		value, r.err = method(r.ctx)
	}
	return value
}

func (r *thriftReader) listSize() (size int) {
	if r.err == nil {
		_, size, r.err = r.ReadListBegin(r.ctx)
	}
	return size
}

func (r *thriftReader) mapSize() (size int) {
	if r.err == nil {
		_, _, size, r.err = r.ReadMapBegin(r.ctx)
	}
	return size
}

// fields yields the ids from first to last that a struct has, for the caller to read, and skips the others.
func (r *thriftReader) fields(first, last int16) iter.Seq[int16] {
	return func(yield func(int16) bool) {
		for r.err == nil {
			_, kind, id, err := r.ReadFieldBegin(r.ctx)
			switch r.err = err; {
			case err != nil || kind == thrift.STOP:
				return
			case id < first || id > last:
				r.err = r.Skip(r.ctx, kind)
			case !yield(id):
				return
			}
		}
	}
}
