package thrift

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	maxRequestSize = 64 << 20
	// maxKeptBuffer is the largest reply buffer that is used again.
	maxKeptBuffer = 1 << 20

	frameHeaderSize = 4
	binaryMark      = thrift.VERSION_1 >> 24
	compactMark     = thrift.COMPACT_PROTOCOL_ID
	// frameMarkLimit is above the first byte of any frame under 256 MiB, and below
	// that of TLS and of text, such as the HTTP that a web page can make a browser send.
	frameMarkLimit = 0x10
)

var (
	errNotThrift = errors.New("the client speaks neither Thrift's binary nor its compact protocol")
	errTooLarge  = fmt.Errorf("a request may have at most %d MiB", maxRequestSize>>20)
)

// detect tells a client's transport and protocol from its first bytes, which it leaves unread.
func detect(in *bufio.Reader, out io.Writer) (*transport, thrift.TProtocol, error) {
	t := &transport{in: in, out: out}
	head, err := in.Peek(1)
	if t.framed = err == nil && head[0] < frameMarkLimit; t.framed {
		head, err = in.Peek(frameHeaderSize + 1)
	}
	if err != nil {
		return nil, nil, err
	}
	config := &thrift.TConfiguration{MaxMessageSize: maxRequestSize, TBinaryStrictRead: new(true)}
	switch head[len(head)-1] {
	case binaryMark:
		return t, thrift.NewTBinaryProtocolConf(t, config), nil
	case compactMark:
		return t, thrift.NewTCompactProtocolConf(t, config), nil
	}
	return nil, nil, errNotThrift
}

// transport is Thrift's buffered or framed transport. Unlike the library's, it
// bounds a whole request, framed or not. Writes go to memory, and cannot fail.
type transport struct {
	framed bool
	in     *bufio.Reader
	left   uint64 // bytes that the request may still have
	memory allowance
	reply  *bytes.Buffer // from beginReply to Flush
	out    io.Writer
}

var _ thrift.TRichTransport = (*transport)(nil)

func (t *transport) beginRequest() error {
	t.left = maxRequestSize
	if !t.framed {
		return nil
	}
	var size uint32
	err := binary.Read(t.in, binary.BigEndian, &size)
	t.left, t.memory.frame = uint64(size), int(size)
	return err
}

func (t *transport) oversized() bool { return t.left > maxRequestSize }

func (t *transport) endRequest() error {
	if t.framed && t.left > 0 {
		return fmt.Errorf("the frame has %d bytes after the request", t.left)
	}
	return nil
}

func (t *transport) overrun() error {
	if t.framed {
		return errors.New("the frame ends before the request does")
	}
	return errTooLarge
}

func (t *transport) Read(p []byte) (int, error) {
	if uint64(len(p)) > t.left {
		return 0, t.overrun()
	}
	n, err := t.in.Read(p)
	t.left -= uint64(n)
	if refusal := t.memory.take(n); refusal != nil {
		return 0, refusal // with the bytes, io.ReadFull would drop it
	}
	return n, err
}

func (t *transport) ReadByte() (byte, error) {
	if t.left == 0 {
		return 0, t.overrun()
	}
	t.left--
	if err := t.memory.take(1); err != nil {
		return 0, err
	}
	return t.in.ReadByte()
}

// RemainingBytes leaves the checking to Read, whose errors name the cause.
func (t *transport) RemainingBytes() uint64 { return thrift.UnknownRemainingBytes }

// replyBuffers are shared, so that an idle connection holds none.
var replyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (t *transport) beginReply() { t.reply = replyBuffers.Get().(*bytes.Buffer) }

func (t *transport) Write(p []byte) (int, error)       { return t.reply.Write(p) }
func (t *transport) WriteByte(b byte) error            { return t.reply.WriteByte(b) }
func (t *transport) WriteString(s string) (int, error) { return t.reply.WriteString(s) }

// Flush sends the reply.
func (t *transport) Flush(context.Context) error {
	parts := net.Buffers{t.reply.Bytes()}
	if t.framed {
		parts = net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(t.reply.Len())), t.reply.Bytes()}
	}
	_, err := parts.WriteTo(t.out)
	if t.reply.Reset(); t.reply.Cap() <= maxKeptBuffer {
		replyBuffers.Put(t.reply)
	}
	t.reply = nil
	return err
}

// The connection opens and closes the socket.

func (t *transport) Open() error  { return nil }
func (t *transport) IsOpen() bool { return true }
func (t *transport) Close() error { return nil }
