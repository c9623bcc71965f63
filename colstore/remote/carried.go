package remote

import (
	"context"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// An Answer serves one call that is not streamed. It does not keep the request.
type Answer func(ctx context.Context, request []byte) (answer []byte, _ error)

// Answers returns, by name, the calls of svc other than Scan and Load, for a
// transport that is not HTTP.
func Answers(svc service.Service) map[string]Answer {
	answers := map[string]Answer{callGet: server{svc}.get, callApply: server{svc}.apply}
	for _, c := range tableCalls(svc) {
		answers[c.name] = c.answer
	}
	return answers
}

// A Carrier takes a request to one of another process's [Answers], and returns an
// answer that the caller may keep.
type Carrier func(ctx context.Context, call string, request []byte) (answer []byte, _ error)

// Over returns a client that makes the calls of [Answers], each in one request, and
// passes on the carrier's errors as they are.
func Over(carrier Carrier, server string) *Client { return &Client{carrier: carrier, server: server} }

// EncodeScan returns a scan's request.
func EncodeScan(table string, scan service.Scan) []byte {
	e := newRequest(table)
	e.scan(&scan)
	return e.buf
}

// DecodeScan reads what EncodeScan wrote. The scan refers to the request.
func DecodeScan(ctx context.Context, request []byte) (table string, scan service.Scan, _ error) {
	d := decodeRequest(ctx, request)
	table, scan = d.string(), d.scan()
	return table, scan, invalid(d.end())
}

// CellWriter builds a message of cells.
type CellWriter struct{ e encoder }

// Add copies a cell to the message.
func (w *CellWriter) Add(c *colstore.Cell) { w.e.cell(c) }

// Bytes returns the message, which is valid until the next Add.
func (w *CellWriter) Bytes() []byte { return w.e.buf }

// Reset starts another message.
func (w *CellWriter) Reset() {
	w.e.buf = w.e.buf[:0]
	w.e.forget()
}

// CellReader reads the message of a [CellWriter].
type CellReader struct{ d decoder }

// Reset starts on a message, to which the cells will refer.
func (r *CellReader) Reset(message []byte) { r.d = decoder{rest: message, families: r.d.families[:0]} }

// More reports whether a cell is left.
func (r *CellReader) More() bool { return r.d.more() }

// Read fills in the next cell.
func (r *CellReader) Read(c *colstore.Cell) error {
	r.d.cell(c)
	return r.d.err
}
