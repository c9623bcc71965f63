package remote

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/visibility"
)

var (
	errMalformed    = errors.New("malformed message")
	errTooManyItems = fmt.Errorf("a call takes at most %d rows, changes, columns and ranges", MaxRequestItems)
)

// decoder reads what an encoder wrote. The bytes that it returns are part of the
// message. After its first error it returns only zeros.
type decoder struct {
	rest      []byte
	itemsLeft int
	memory    *requestMemory // nil unless the message is a client's request
	err       error

	families   []string
	row        []byte
	timestamp  int64
	visibility string
}

func decodeRequest(ctx context.Context, body []byte) *decoder {
	return &decoder{rest: body, itemsLeft: MaxRequestItems, memory: memoryOf(ctx)}
}

func decodeAnswer(body []byte) *decoder { return &decoder{rest: body, itemsLeft: math.MaxInt} }

func (d *decoder) fail(err error) {
	if d.rest = nil; d.err == nil {
		d.err = err
	}
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

// end returns an error unless the message was sound and has been read in full.
func (d *decoder) end() error {
	if d.more() {
		d.fail(errMalformed)
	}
	return d.err
}

// skip moves past a varint, given its size as package binary reports it.
func (d *decoder) skip(size int) {
	if size <= 0 {
		d.fail(errMalformed)
		return
	}
	d.rest = d.rest[size:]
}

func (d *decoder) uint() uint64 {
	n, size := binary.Uvarint(d.rest)
	d.skip(size)
	return n
}

func (d *decoder) int() int64 {
	n, size := binary.Varint(d.rest)
	d.skip(size)
	return n
}

func (d *decoder) byte() byte {
	if !d.more() {
		d.fail(errMalformed)
		return 0
	}
	b := d.rest[0]
	d.rest = d.rest[1:]
	return b
}

func (d *decoder) bool() bool { return d.byte() != 0 }

// length returns -1 for nil. Every element of a slice takes at least one byte.
func (d *decoder) length() int {
	n := d.uint()
	if n > uint64(len(d.rest))+1 {
		d.fail(errMalformed)
		return -1
	}
	return int(n) - 1
}

func (d *decoder) bytes() []byte {
	n := d.length()
	if n < 0 {
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) string() string { return string(d.bytes()) }

// take counts n items against the limit.
func (d *decoder) take(n int) bool {
	if d.itemsLeft -= n; d.itemsLeft < 0 {
		d.fail(errTooManyItems)
	} else if err := d.memory.cover(MaxRequestItems - d.itemsLeft); err != nil {
		d.fail(err)
	}
	return d.err == nil
}

func decodeList[T any](d *decoder, decode func(*decoder, *T)) []T {
	n := d.length()
	if n < 0 || !d.take(n) {
		return nil
	}
	items := make([]T, n)
	for i := 0; i < n && d.err == nil; i++ {
		decode(d, &items[i])
	}
	return items
}

func (d *decoder) family() string {
	switch i := d.uint(); {
	case i < uint64(len(d.families)):
		return d.families[i]
	case i == uint64(len(d.families)):
		d.families = append(d.families, d.string())
		return d.families[i]
	}
	d.fail(errMalformed)
	return ""
}

func (d *decoder) time() int64 {
	d.timestamp += d.int()
	return d.timestamp
}

func (d *decoder) expression() string {
	if d.bool() {
		d.visibility = d.string()
	}
	return d.visibility
}

func (d *decoder) authorizations() (a visibility.Authorizations) {
	if d.bool() {
		a.All, a.Labels, a.SetAside = d.bool(), d.strings(), d.strings()
	}
	return a
}

func (d *decoder) strings() []string {
	return decodeList(d, func(d *decoder, s *string) { *s = d.string() })
}

func (d *decoder) cell(c *colstore.Cell) {
	if d.bool() {
		d.row = d.bytes()
	}
	c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value = d.row, d.family(), d.bytes(), d.time(), d.bytes()
	c.Visibility = d.expression()
}

func (d *decoder) cells(cells *[]colstore.Cell) { *cells = decodeList(d, (*decoder).cell) }

func (d *decoder) keys() [][]byte {
	return decodeList(d, func(d *decoder, key *[]byte) { *key = d.bytes() })
}

func (d *decoder) keyRange(r *colstore.KeyRange) { r.Start, r.End = d.bytes(), d.bytes() }

func (d *decoder) columns(c *colstore.Columns) {
	c.Family, c.Start, c.End = d.family(), d.bytes(), d.bytes()
}

func (d *decoder) span() *column.Span {
	if !d.bool() {
		return nil
	}
	return &column.Span{From: d.int(), To: d.int()}
}

func (d *decoder) read() (r service.Read) {
	r.Columns, r.Times, r.Versions = decodeList(d, (*decoder).columns), d.span(), int(d.int())
	r.Reversed, r.Uncached, r.MaxSize, r.Authorizations, r.Filter = d.bool(), d.bool(), int(d.int()), d.authorizations(), d.string()
	return r
}

func (d *decoder) scan() service.Scan {
	return service.Scan{Read: d.read(), Ranges: decodeList(d, (*decoder).keyRange), Limit: int(d.int())}
}

func (d *decoder) check() *colstore.Check {
	if !d.bool() {
		return nil
	}
	return &colstore.Check{Family: d.family(), Qualifier: d.bytes(), Is: colstore.Comparison(d.byte()), Value: d.bytes()}
}

func (d *decoder) mutation() *colstore.Mutation {
	return &colstore.Mutation{
		Row: d.bytes(), Changes: decodeList(d, (*decoder).change), Visibility: d.expression(), Authorizations: d.authorizations(),
		MaxRepeated: int(d.int()),
	}
}

// mutations reads to the end of the message.
func (d *decoder) mutations() (all []*colstore.Mutation) {
	for d.more() && d.take(1) {
		all = append(all, d.mutation())
	}
	return all
}

func (d *decoder) change(c *colstore.Change) {
	c.Op, c.Family, c.Qualifier, c.Value = colstore.Op(d.byte()), d.family(), d.bytes(), d.bytes()
	parts := d.byte()
	if parts&hasTimestamp != 0 {
		c.Timestamp = new(d.time())
	}
	if parts&hasBy != 0 {
		c.By = d.int()
	}
	if parts&hasDeletion != 0 {
		d.columns(&c.Columns)
		c.Times = d.span()
	}
}

func (d *decoder) result() (r colstore.Result) {
	r.Applied = d.bool()
	d.cells(&r.Cells)
	return r
}
