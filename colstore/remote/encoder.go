package remote

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/visibility"
)

// The parts of a change that are sent only if they are set.
const (
	hasTimestamp = 1 << iota
	hasBy
	hasDeletion
)

// encoder writes one message. Numbers are varints. A slice begins with its length
// plus one, or zero for nil, and a pointer with whether it is set. Families, rows,
// timestamps and visibility expressions refer to those before them in the message.
type encoder struct {
	buf []byte

	families   []string
	row        []byte // a copy
	timestamp  int64
	visibility string
}

// newRequest starts a request to the named table or load.
func newRequest(name string) *encoder {
	e := &encoder{buf: make([]byte, 0, 256)}
	e.string(name)
	return e
}

// forget makes what follows a message of its own.
func (e *encoder) forget() {
	e.families, e.row, e.timestamp, e.visibility = e.families[:0], e.row[:0], 0, ""
}

func (e *encoder) uint(n int)  { e.buf = binary.AppendUvarint(e.buf, uint64(n)) }
func (e *encoder) int(n int64) { e.buf = binary.AppendVarint(e.buf, n) }
func (e *encoder) byte(b byte) { e.buf = append(e.buf, b) }

// bool returns b, so that the caller can go on to what b announces.
func (e *encoder) bool(b bool) bool {
	if b {
		e.byte(1)
	} else {
		e.byte(0)
	}
	return b
}

func (e *encoder) length(n int, isNil bool) {
	if !isNil {
		n++
	}
	e.uint(n)
}

func (e *encoder) bytes(b []byte) {
	e.length(len(b), b == nil)
	e.buf = append(e.buf, b...)
}

func (e *encoder) string(s string) {
	e.length(len(s), false)
	e.buf = append(e.buf, s...)
}

func encodeList[T any](e *encoder, items []T, encode func(*encoder, *T)) {
	e.length(len(items), items == nil)
	for i := range items {
		encode(e, &items[i])
	}
}

// maxSearchedFamilies keeps a message that names very many from taking quadratic time.
const maxSearchedFamilies = 256

// family writes a name's number, and on its first use the name too.
func (e *encoder) family(name string) {
	if i := slices.Index(e.families[:min(len(e.families), maxSearchedFamilies)], name); i >= 0 {
		e.uint(i)
		return
	}
	e.uint(len(e.families))
	e.string(name)
	e.families = append(e.families, name)
}

// time writes the difference from the last timestamp, which may wrap around.
func (e *encoder) time(timestamp int64) {
	e.int(timestamp - e.timestamp)
	e.timestamp = timestamp
}

// expression writes a visibility expression only if it differs from the last.
func (e *encoder) expression(text string) {
	if e.bool(text != e.visibility) {
		e.string(text)
		e.visibility = text
	}
}

func (e *encoder) authorizations(a *visibility.Authorizations) {
	if e.bool(a.All || a.Labels != nil || a.SetAside != nil) {
		e.bool(a.All)
		e.strings(a.Labels)
		e.strings(a.SetAside)
	}
}

func (e *encoder) strings(all []string) {
	encodeList(e, all, func(e *encoder, s *string) { e.string(*s) })
}

func (e *encoder) cell(c *colstore.Cell) {
	if e.bool(len(c.Row) == 0 || !bytes.Equal(c.Row, e.row)) {
		e.bytes(c.Row)
		e.row = append(e.row[:0], c.Row...)
	}
	e.family(c.Family)
	e.bytes(c.Qualifier)
	e.time(c.Timestamp)
	e.bytes(c.Value)
	e.expression(c.Visibility)
}

func (e *encoder) cells(cells *[]colstore.Cell) { encodeList(e, *cells, (*encoder).cell) }

func (e *encoder) keys(keys [][]byte) {
	encodeList(e, keys, func(e *encoder, key *[]byte) { e.bytes(*key) })
}

func (e *encoder) keyRange(r *colstore.KeyRange) {
	e.bytes(r.Start)
	e.bytes(r.End)
}

func (e *encoder) columns(c *colstore.Columns) {
	e.family(c.Family)
	e.bytes(c.Start)
	e.bytes(c.End)
}

func (e *encoder) span(s *column.Span) {
	if e.bool(s != nil) {
		e.int(s.From)
		e.int(s.To)
	}
}

func (e *encoder) read(r *service.Read) {
	encodeList(e, r.Columns, (*encoder).columns)
	e.span(r.Times)
	e.int(int64(r.Versions))
	e.bool(r.Reversed)
	e.bool(r.Uncached)
	e.int(int64(r.MaxSize))
	e.authorizations(&r.Authorizations)
	e.string(r.Filter)
}

func (e *encoder) scan(s *service.Scan) {
	e.read(&s.Read)
	encodeList(e, s.Ranges, (*encoder).keyRange)
	e.int(int64(s.Limit))
}

func (e *encoder) check(c *colstore.Check) {
	if e.bool(c != nil) {
		e.family(c.Family)
		e.bytes(c.Qualifier)
		e.byte(byte(c.Is))
		e.bytes(c.Value)
	}
}

func (e *encoder) mutation(m *colstore.Mutation) {
	e.bytes(m.Row)
	encodeList(e, m.Changes, (*encoder).change)
	e.expression(m.Visibility)
	e.authorizations(&m.Authorizations)
	e.int(int64(m.MaxRepeated))
}

func (e *encoder) change(c *colstore.Change) {
	e.byte(byte(c.Op))
	e.family(c.Family)
	e.bytes(c.Qualifier)
	e.bytes(c.Value)
	parts := len(e.buf)
	e.byte(0)
	if c.Timestamp != nil {
		e.buf[parts] |= hasTimestamp
		e.time(*c.Timestamp)
	}
	if c.By != 0 {
		e.buf[parts] |= hasBy
		e.int(c.By)
	}
	if c.Columns.Family != "" || c.Columns.Start != nil || c.Columns.End != nil || c.Times != nil {
		e.buf[parts] |= hasDeletion
		e.columns(&c.Columns)
		e.span(c.Times)
	}
}

func (e *encoder) result(r *colstore.Result) {
	e.bool(r.Applied)
	e.cells(&r.Cells)
}
