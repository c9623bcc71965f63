package thrift

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

const (
	readTimeout  = 2 * time.Minute  // for one request, from its first byte
	writeTimeout = 10 * time.Minute // for one reply
	// drainTimeout is how long a refused client has to finish sending and read why.
	drainTimeout = 2 * time.Second
)

// connection answers one client's calls, in order.
type connection struct {
	ctx      context.Context // of calls and scanners; it outlasts the order to stop
	service  service.Service
	scanners *scanners
	budget   *httpkit.Budget
	identify func(context.Context, net.Conn) (context.Context, error) // may be nil

	conn      net.Conn
	transport *transport
	protocol  thrift.TProtocol
}

// serve returns nil if the client leaves, or accepting ends, between two calls.
func (c *connection) serve(accepting context.Context) error {
	hangUp := func() { c.conn.Close() }
	defer context.AfterFunc(c.ctx, hangUp)()
	in := bufio.NewReader(c.conn)
	for {
		_ = c.conn.SetReadDeadline(time.Time{}) // a dead connection fails its next read too
		stayOpen := context.AfterFunc(accepting, hangUp)
		if _, err := in.Peek(1); !stayOpen() || err != nil {
			return nil
		}
		_ = c.conn.SetReadDeadline(time.Now().Add(readTimeout))
		if c.transport == nil {
			var err error
			if c.transport, c.protocol, err = detect(in, c.conn); err != nil {
				return err
			}
			c.transport.memory = allowance{ctx: c.ctx, budget: c.budget, conn: c.conn}
		}
		if err := c.answer(); err != nil {
			return err
		}
	}
}

// answer serves one call. After an error the stream is out of step, and has to end.
func (c *connection) answer() error {
	caller, refusal := c.identified()
	c.transport.memory.refusal = refusal
	defer c.transport.memory.release()
	if err := c.transport.beginRequest(); err != nil {
		return err
	}
	name, kind, sequence, err := c.protocol.ReadMessageBegin(c.ctx)
	if err != nil {
		return err
	}
	if kind != thrift.CALL {
		return fmt.Errorf("a message of type %d is not a call", kind)
	}
	method, known := methods[name]
	args := newArguments()
	var targets fields // a stranger's arguments are skipped
	if refusal == nil {
		targets = args.fields(method.signature)
	}
	unreadable := c.readArguments(targets)
	switch {
	case !known:
		err = c.reply(name, thrift.EXCEPTION, sequence, unknownMethod(name))
	case refusal != nil:
		err = c.reply(name, thrift.REPLY, sequence, method.throw(refusal))
	case unreadable != nil: // an IOError, since HappyBase cannot print Thrift's protocol exception
		err = c.reply(name, thrift.REPLY, sequence, method.throw(fmt.Errorf("cannot read the request: %w", unreadable)))
	default:
		var stop context.CancelFunc
		caller.ctx, stop = httpkit.ConnContext(caller.ctx, c.conn)
		defer stop()
		err = c.reply(name, thrift.REPLY, sequence, method.call(caller, args))
	}
	if unreadable != nil {
		c.drain()
		return fmt.Errorf("cannot read a call of %.64q: %w", name, unreadable)
	}
	return err
}

// identified returns the connection as one call uses it: with a context that says who makes it.
func (c *connection) identified() (_ *connection, err error) {
	call := *c
	if c.identify != nil {
		call.ctx, err = c.identify(c.ctx, c.conn)
	}
	return &call, err
}

func (c *connection) readArguments(targets fields) error {
	if c.transport.oversized() {
		return errTooLarge
	}
	d := decoder{ctx: c.ctx, in: c.protocol}
	err := d.structure(targets)
	if refusal, ok := errors.AsType[thrift.TProtocolException](err); ok && refusal.TypeId() == thrift.SIZE_LIMIT {
		return fmt.Errorf("%w: %w", errTooLarge, err)
	}
	if err != nil {
		return err
	}
	return c.transport.endRequest()
}

func (c *connection) reply(name string, kind thrift.TMessageType, sequence int32, body result) error {
	c.transport.beginReply()
	e := encoder{ctx: c.ctx, out: c.protocol}
	e.message(name, kind, sequence, body)
	c.transport.memory.send(c.transport.reply.Len())
	_ = c.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
	return c.transport.Flush(c.ctx)
}

// drain discards what the client still sends. Closing on unread bytes would
// reset the connection, and lose the reply.
func (c *connection) drain() {
	_ = c.conn.SetReadDeadline(time.Now().Add(drainTimeout))
	_, _ = io.Copy(io.Discard, c.conn)
}
