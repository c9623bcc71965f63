package remote

import (
	"context"
	"io"
	"sync"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

// scanner holds one frame at a time. The server runs ahead of it only as far as
// the connection's buffers allow.
type scanner struct {
	client *Client
	ctx    context.Context // the caller's
	hangUp context.CancelFunc
	body   io.ReadCloser // nil once no frame is due

	buf   *[]byte // nil once closed
	frame decoder
	cell  colstore.Cell
	err   error
}

// Scan implements [service.Data]. It returns when the server has the first 64 KiB
// of cells, or all of them.
func (c *Client) Scan(ctx context.Context, table string, scan service.Scan) (service.Scanner, error) {
	connected, hangUp := context.WithCancel(ctx)
	body, _, err := c.open(connected, callScan, EncodeScan(table, scan))
	if err != nil {
		hangUp()
		return nil, err
	}
	s := &scanner{client: c, ctx: ctx, hangUp: hangUp, body: body, buf: frameBuffers.Get().(*[]byte)}
	s.err = s.nextFrame() // a short scan frees its connection here, however little of it is read
	return s, nil
}

func (s *scanner) Next() bool {
	for s.err == nil && !s.frame.more() && s.body != nil {
		s.err = s.nextFrame()
	}
	if s.err != nil || !s.frame.more() {
		return false
	}
	if s.frame.cell(&s.cell); s.frame.err != nil {
		s.err = s.client.broken(s.ctx, s.frame.err)
	} else {
		s.err = s.ctx.Err()
	}
	if s.err != nil {
		s.disconnect()
	}
	return s.err == nil
}

func (s *scanner) nextFrame() error {
	kind, message, err := readFrame(s.body, *s.buf)
	if err != nil {
		s.disconnect()
		return s.client.broken(s.ctx, err)
	}
	if *s.buf = message; kind != frameMore {
		_, _ = io.CopyN(io.Discard, s.body, 1) // a body that is read to its end keeps its connection
		s.disconnect()
	}
	if kind == frameError {
		return decodeError(message)
	}
	s.frame = decoder{rest: message, families: s.frame.families[:0]}
	return nil
}

// disconnect ends the request, and with it the server's scan.
func (s *scanner) disconnect() {
	if s.body != nil {
		s.hangUp()
		_ = s.body.Close()
		s.body = nil
	}
}

func (s *scanner) Cell() *colstore.Cell { return &s.cell }

func (s *scanner) Err() error { return s.err }

func (s *scanner) Close() {
	s.disconnect()
	if s.buf != nil && cap(*s.buf) <= 2*frameSize {
		frameBuffers.Put(s.buf)
	}
	s.buf, s.frame = nil, decoder{}
}
