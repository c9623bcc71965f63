package thrift

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/lease"
	"github.com/halitedb/halite/httpkit"
)

func requireDropped(t *testing.T, conn net.Conn) {
	t.Helper()
	reply, err := io.ReadAll(conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	require.Empty(t, reply)
}

func TestOtherProtocolsAreDropped(t *testing.T) {
	dial, _ := serve(t, newService(t))
	for _, d := range dialects {
		for _, head := range []string{"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n", "POST", "\x16\x03\x01\x01", "\x00\x00\x00\x09HTTP", "\r\n\r\n\r\n"} {
			conn := dial()
			must(conn.Write(append([]byte(head), d.request("disableTable", "t")...)))
			requireDropped(t, conn)
		}
	}
	dialect{}.client(t, dial()).want("true", "isTableEnabled", "t")
}

func TestUnknownMethodsAndFieldsLeaveTheConnectionUsable(t *testing.T) {
	eachDialect(t, func(c client) {
		c.wantError("Application", `no method "getTableDescriptors" 2=1`, "getTableDescriptors", list{st{"t", true}})
		c.want("true", "isTableEnabled", "t", list{st{true, attrs{"a": "b"}}}, false)
	})
}

func TestPipelinedCalls(t *testing.T) {
	dial, _ := serve(t, newService(t))
	for _, d := range dialects {
		conn := dial()
		must(conn.Write(slices.Concat(d.request("getTableNames"), d.request("isTableEnabled", "t"))))
		c := d.client(t, conn)
		require.Equal(t, "[own t]", c.receive())
		require.Equal(t, "true", c.receive())
	}
}

func TestBadRequestsAreExplainedAndDoNothing(t *testing.T) {
	dial, _ := serve(t, newService(t))
	f := func(d dialect, request []byte, cause string) {
		t.Helper()
		conn := dial()
		must(conn.Write(request))
		check(conn.(*net.TCPConn).CloseWrite())
		require.Regexp(t, `^IOError\(1=cannot read the request: .*`+cause, d.client(t, conn).receive())
		requireDropped(t, conn)
	}
	plain, framed := dialect{}, dialect{framed: true}
	replace := func(request []byte, from, to string) []byte {
		return bytes.Replace(request, []byte(from), []byte(to), 1)
	}
	disable, frame := plain.request("disableTable", "t"), framed.request("disableTable", "t")

	f(plain, plain.request("deleteAllRowTs", "t", "r", 5), "field 3: got a I32 in place of a I64")
	f(plain, disable[:len(disable)-1], "EOF")
	f(plain, replace(disable, "\x00\x00\x00\x01t", "\x7f\xff\xff\xfft"), "at most 64 MiB")
	f(plain, replace(plain.request("getRows", "t", list{"r"}), "\x0b\x00\x00\x00\x01", "\x0b\x00\x20\x00\x00"), "at most 2000000 elements")
	f(framed, slices.Concat([]byte{8}, frame[1:]), "at most 64 MiB")
	f(framed, slices.Concat([]byte{0, 0, 0, frame[3] - 1}, disable), "frame ends before")
	f(framed, slices.Concat([]byte{0, 0, 0, frame[3] + 1}, disable, []byte{0}), "1 bytes after")
	large := strings.Repeat("x", maxRequestSize/2)
	f(plain, plain.request("disableTable", "t", large, large), "at most 64 MiB")
	plain.client(t, dial()).want("true", "isTableEnabled", "t")
}

// stub is a store whose scans never end, and whose other calls a test supplies.
type stub struct {
	service.Service
	tables func() ([]string, error)
	next   func(*colstore.Cell) error
	open   atomic.Int64
}

func (s *stub) Tables(context.Context) ([]string, error) { return s.tables() }

func (s *stub) Scan(context.Context, string, service.Scan) (service.Scanner, error) {
	s.open.Add(1)
	return &stubScan{store: s}, nil
}

type stubScan struct {
	store *stub
	cell  colstore.Cell
	err   error
}

func (s *stubScan) Next() bool {
	s.err = s.store.next(&s.cell)
	return s.err == nil
}
func (s *stubScan) Cell() *colstore.Cell { return &s.cell }
func (s *stubScan) Err() error           { return s.err }
func (s *stubScan) Close()               { s.store.open.Add(-1) }

func TestPanicEndsOnlyItsConnection(t *testing.T) {
	store := &stub{next: func(*colstore.Cell) error { panic("a bug") }}
	dial, _ := serve(t, store)
	other, conn := dialect{}.client(t, dial()), dial()
	id := other.open("scannerOpen", "t")
	must(conn.Write(dialect{}.request("scannerGet", id)))
	requireDropped(t, conn)
	other.wantError("IOError", "the scan failed", "scannerGet", id)
	require.Zero(t, store.open.Load())
}

func TestFailedScanNeverLooksFinished(t *testing.T) {
	dial, _ := serve(t, &stub{next: func(*colstore.Cell) error { return errors.New("bad disk") }})
	c := dialect{}.client(t, dial())
	id := c.open("scannerOpen", "t")
	c.wantError("IOError", "bad disk", "scannerGet", id)
	c.wantError("IOError", "bad disk", "scannerGet", id)
}

func TestPagesAreBounded(t *testing.T) {
	value, rowStep := make([]byte, 8<<20), byte(1)
	store := &stub{next: func(c *colstore.Cell) error {
		c.Row, c.Value = []byte{append(c.Row, 0)[0] + rowStep}, value
		return nil
	}}
	all := newScanners()
	defer all.Close()
	id := must(all.Open(t.Context(), store, "t", service.Scan{}, paging{}, newScannerID))
	memory := httpkit.NewBudget(1 << 20).NewAnswer()
	defer memory.Close()
	err := all.Use(t.Context(), id, func(cells *lease.Cursor, s paging) error {
		require.Equal(t, memory.Limit()/4/len(value), len(must(s.next(t.Context(), memory, cells, 1000))))
		rowStep = 0
		_, err := s.next(t.Context(), memory, cells, 1)
		return err
	})
	require.ErrorIs(t, err, httpkit.ErrAnswerTooLarge)
}

func TestOnlyUnfinishedScannersAreLimited(t *testing.T) {
	dial, _ := serve(t, newService(t))
	c := dialect{}.client(t, dial())
	var id int
	for range maxScans {
		id = c.open("scannerOpen", "t")
	}
	c.wantError("IOError", "1024 scanners are open", "scannerOpen", "t")
	c.want("[]", "scannerGet", id)
	c.open("scannerOpen", "t")
	c.want("", "scannerClose", id)
	c.wantError("IOError", "1024 scanners are open", "scannerOpen", "t")
}

// pipes is a listener that works on synctest's clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (p pipes) Addr() net.Addr { return nil }

func (p pipes) dial() net.Conn {
	near, far := net.Pipe()
	p <- far
	return near
}

func TestScannersExpireAndConnectionsDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, store := make(pipes), &stub{next: func(c *colstore.Cell) error {
			c.Row = append(c.Row, 'r')
			return nil
		}}
		stop := serveOn(t, store, listener)
		first, second := dialect{}.client(t, listener.dial()), dialect{true, true}.client(t, listener.dial())
		id := first.open("scannerOpen", "t")
		for _, row := range []string{"r", "rr"} {
			time.Sleep(scannerIdleLimit - time.Second)
			second.want("[(1="+row+" 2={:=(1= 2=0)})]", "scannerGet", id)
		}
		time.Sleep(scannerIdleLimit + time.Second)
		require.Zero(t, store.open.Load())
		time.Sleep(1000 * time.Hour)
		first.wantError("IllegalArgument", "idle for 10m", "scannerGet", id)

		first.open("scannerOpen", "t")
		stop()
		require.Zero(t, store.open.Load())
	})
}

func TestStopLetsCallsFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := make(pipes)
		stop := serveOn(t, &stub{tables: func() ([]string, error) {
			time.Sleep(time.Second)
			return []string{"t"}, nil
		}}, listener)
		idle, stalled, busy := listener.dial(), listener.dial(), dialect{}.client(t, listener.dial())
		must(stalled.Write([]byte{binaryMark}))
		check(busy.send("getTableNames", nil))
		synctest.Wait()
		go stop()
		requireDropped(t, idle)
		require.Equal(t, "[t]", busy.receive())
		requireDropped(t, stalled)
	})
}

// recording is a connection that has sent all that it will.
type recording struct {
	net.Conn
	sent io.Reader
}

func (r recording) Read(p []byte) (int, error) { return r.sent.Read(p) }
func (recording) Write(p []byte) (int, error)  { return len(p), nil }

func FuzzConnection(f *testing.F) {
	for _, d := range dialects {
		f.Add(d.request("createTable", "new", list{st{"a:", 1, "GZ", true, "ROW", 0, 0, true, 5}}))
		f.Add(slices.Concat(
			d.request("mutateRowsTs", "t", list{st{"r", list{put("f:a", "1"), del("g")}}}, int64(1), attrs{}),
			d.request("getRowsWithColumns", "t", list{"r"}, list{"f"}, attrs{"a": "b"})))
		f.Add(d.request("scannerOpenWithScan", "t", st{"a", "z", int64(5), list{"f:a"}, 1, "KeyOnlyFilter()", 1, true, true}))
		f.Add(d.request("append", st{"t", "r", list{"f:s"}, list{"a"}}))
	}
	for name := range methods {
		f.Add(dialect{}.request(name))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		svc := newService(t)
		pipe, _ := net.Pipe()
		defer pipe.Close()
		c := &connection{ctx: t.Context(), service: svc, scanners: newScanners(), conn: recording{pipe, bytes.NewReader(sent)}}
		defer c.scanners.Close()
		if err := c.serve(t.Context()); len(sent) > 0 && sent[0] >= ' ' && sent[0] < 0x80 {
			require.ErrorIs(t, err, errNotThrift)
		}
	})
}

func TestAPageEndsEarlyWhileMemoryIsShort(t *testing.T) {
	value, row := make([]byte, 15_000), 0
	store := &stub{next: func(c *colstore.Cell) error {
		row++
		c.Row, c.Value = strconv.AppendInt(nil, int64(row), 10), value
		return nil
	}}
	synctest.Test(t, func(t *testing.T) {
		budget := httpkit.NewBudget(100 << 20)
		require.NoError(t, budget.NewAnswer().Extend(t.Context(), 32<<20, time.Second))
		require.NoError(t, budget.NewAnswer().Extend(t.Context(), 10<<20, time.Second))
		all := newScanners()
		defer all.Close()
		id, next := must(all.Open(t.Context(), store, "t", service.Scan{}, paging{}, newScannerID)), 1
		for range 2 {
			require.NoError(t, all.Use(t.Context(), id, func(cells *lease.Cursor, s paging) error {
				memory := budget.NewAnswer()
				defer memory.Close()
				rows, err := s.next(t.Context(), memory, cells, 1000)
				require.InDelta(t, 68, len(rows), 2)
				require.Equal(t, strconv.Itoa(next), string(rows[0][0].Row))
				next += len(rows)
				return err
			}))
		}
	})
}

func TestACallEndsWhenItsClientLeaves(t *testing.T) {
	svc := &endlessGet{began: make(chan struct{}), ended: make(chan struct{})}
	dial, _ := serve(t, svc)
	conn := dial()
	must(conn.Write(dialect{}.request("getRow", "t", "r")))
	<-svc.began
	require.NoError(t, conn.Close())
	<-svc.ended
}

type endlessGet struct {
	service.Service
	began, ended chan struct{}
}

func (e *endlessGet) Get(ctx context.Context, _ string, _ service.Read, _ ...[]byte) ([][]colstore.Cell, error) {
	close(e.began)
	<-ctx.Done()
	close(e.ended)
	return nil, ctx.Err()
}
