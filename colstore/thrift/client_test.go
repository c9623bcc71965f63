package thrift

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
)

// now is the store's clock in these tests.
const now = 1000

// newService returns a store with the table t, of the families f and g.
func newService(t testing.TB) service.Service {
	store := servicetest.Store(t, colstore.Options{Now: func() time.Time { return time.UnixMilli(now) }})
	for _, name := range []string{"t", "own"} {
		must(store.CreateTable(colstore.TableSchema{Name: name, Families: []colstore.FamilySchema{{Name: "f", Versions: 3}, {Name: "g"}}}, []byte("m")))
	}
	return service.Protect(service.Embed(store), "own")
}

func serveOn(t testing.TB, svc service.Service, listener net.Listener) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		done <- New(svc, Options{}).Serve(ctx, listener)
		close(done)
	}()
	stop = func() {
		cancel()
		require.NoError(t, <-done)
	}
	t.Cleanup(stop)
	return stop
}

// serve starts a gateway, and returns a function that connects to it.
func serve(t testing.TB, svc service.Service) (dial func() net.Conn, stop func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	return func() net.Conn {
		conn := must(net.Dial("tcp", listener.Addr().String()))
		check(conn.SetDeadline(time.Now().Add(time.Minute)))
		t.Cleanup(func() { conn.Close() })
		return conn
	}, serveOn(t, svc, listener)
}

type dialect struct{ framed, compact bool }

var dialects = []dialect{{false, false}, {false, true}, {true, false}, {true, true}}

func (d dialect) protocol(transport thrift.TTransport) thrift.TProtocol {
	if d.framed {
		transport = thrift.NewTFramedTransportConf(transport, &thrift.TConfiguration{MaxFrameSize: 100 << 20})
	}
	if d.compact {
		return thrift.NewTCompactProtocolConf(transport, nil)
	}
	return thrift.NewTBinaryProtocolConf(transport, nil)
}

func (d dialect) request(name string, args ...any) []byte {
	buffer := thrift.NewTMemoryBuffer()
	check(client{p: d.protocol(buffer)}.send(name, args))
	return buffer.Bytes()
}

func (d dialect) client(t testing.TB, conn net.Conn) client {
	return client{t, d.protocol(thrift.NewStreamTransportRW(conn))}
}

// eachDialect runs a test with a new store for every transport and protocol.
func eachDialect(t *testing.T, test func(client)) {
	for _, d := range dialects {
		t.Run(fmt.Sprintf("%+v", d), func(t *testing.T) {
			dial, _ := serve(t, newService(t))
			test(d.client(t, dial()))
		})
	}
}

// client knows Thrift from the library, and nothing of the gateway's codec.
type client struct {
	t testing.TB
	p thrift.TProtocol
}

// Values to send, beside bool, int (an i32), int64 and string.
type (
	st    []any // a struct, field 1 first; nil leaves a field out
	list  []any
	attrs map[string]string
)

var background = context.Background()

func kindOf(value any) thrift.TType {
	return map[string]thrift.TType{
		"bool": thrift.BOOL, "int": thrift.I32, "int64": thrift.I64, "string": thrift.STRING,
		"thrift.st": thrift.STRUCT, "thrift.list": thrift.LIST, "thrift.attrs": thrift.MAP,
	}[fmt.Sprintf("%T", value)]
}

func (c client) send(name string, args st) error {
	return errors.Join(c.p.WriteMessageBegin(background, name, thrift.CALL, 7), c.write(args), c.p.Flush(background))
}

func (c client) write(value any) (err error) {
	ctx, p := background, c.p
	switch v := value.(type) {
	case bool:
		return p.WriteBool(ctx, v)
	case int:
		return p.WriteI32(ctx, int32(v))
	case int64:
		return p.WriteI64(ctx, v)
	case string:
		return p.WriteString(ctx, v)
	case list:
		err = p.WriteListBegin(ctx, kindOf(append(v, "")[0]), len(v))
		for _, element := range v {
			err = errors.Join(err, c.write(element))
		}
	case attrs:
		err = p.WriteMapBegin(ctx, thrift.STRING, thrift.STRING, len(v))
		for key, value := range v {
			err = errors.Join(err, c.write(key), c.write(value))
		}
	case st:
		err = p.WriteStructBegin(ctx, "")
		for i, field := range v {
			if field != nil {
				err = errors.Join(err, p.WriteFieldBegin(ctx, "", kindOf(field), int16(i+1)), c.write(field))
			}
		}
		err = errors.Join(err, p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
	}
	return err
}

// read shows a struct as (id=value ...), a list as [...] and a map as {key=value ...}.
func (c client) read(kind thrift.TType) string {
	ctx, p := background, c.p
	var parts []string
	switch kind {
	case thrift.BOOL:
		return fmt.Sprint(must(p.ReadBool(ctx)))
	case thrift.BYTE:
		return fmt.Sprint(must(p.ReadByte(ctx)))
	case thrift.I32:
		return fmt.Sprint(must(p.ReadI32(ctx)))
	case thrift.I64:
		return fmt.Sprint(must(p.ReadI64(ctx)))
	case thrift.STRING:
		return must(p.ReadString(ctx))
	case thrift.LIST:
		kind, size, err := p.ReadListBegin(ctx)
		check(err)
		for range size {
			parts = append(parts, c.read(kind))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case thrift.MAP:
		keyKind, kind, size, err := p.ReadMapBegin(ctx)
		check(err)
		for range size {
			parts = append(parts, c.read(keyKind)+"="+c.read(kind))
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	must(p.ReadStructBegin(ctx))
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if check(err); kind == thrift.STOP {
			check(p.ReadStructEnd(ctx))
			return "(" + strings.Join(parts, " ") + ")"
		}
		parts = append(parts, fmt.Sprintf("%d=%s", id, c.read(kind)))
	}
}

// receive returns a method's value, nothing if it is void, or an exception's name and fields.
func (c client) receive() string {
	c.t.Helper()
	_, kind, sequence, err := c.p.ReadMessageBegin(background)
	require.NoError(c.t, err)
	require.EqualValues(c.t, 7, sequence)
	reply := c.read(thrift.STRUCT)
	if kind == thrift.EXCEPTION {
		return "Application" + reply
	}
	id, value, _ := strings.Cut(reply[1:len(reply)-1], "=")
	return map[string]string{"1": "IOError", "2": "IllegalArgument", "3": "AlreadyExists"}[id] + value
}

func (c client) call(name string, args ...any) string {
	c.t.Helper()
	require.NoError(c.t, c.send(name, args))
	return c.receive()
}

func (c client) want(reply, name string, args ...any) {
	c.t.Helper()
	require.Equal(c.t, reply, c.call(name, args...), name)
}

func (c client) wantError(exception, cause, name string, args ...any) {
	c.t.Helper()
	require.Regexp(c.t, "^"+exception+`\(1=.*`+cause, c.call(name, args...), name)
}

// open calls a method that returns a scanner.
func (c client) open(name string, args ...any) (id int) {
	c.t.Helper()
	reply := c.call(name, args...)
	_, err := fmt.Sscan(reply, &id)
	require.NoError(c.t, err, reply)
	return id
}

func put(column, value string) st { return st{false, column, value, true} }
func del(column string) st        { return st{true, column} }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
