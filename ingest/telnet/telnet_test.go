package telnet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

type fixture struct {
	*ingesttest.Backend
	address string
	stop    func()
}

func start(t *testing.T) fixture {
	backend := ingesttest.New(t)
	server := New(backend.DB, backend.Refusals, Options{
		Version: []string{"halite 1", "built today"},
		Stats:   func() []string { return []string{fmt.Sprint("tsd.points 1 ", len(backend.Samples()), " host=a")} },
	})
	address, stop := ingesttest.ServeTelnet(t, server.ServeConn)
	return fixture{backend, address, stop}
}

// points returns n lines and the samples that they store.
func points(n int) (lines string, samples []string) {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "put m %d %d host=h%d\n", 1717200000+i, i, i%7)
		samples = append(samples, fmt.Sprintf(`m{host="h%d"} @%d000 %d`, i%7, 1717200000+i, i))
	}
	return text.String(), samples
}

func send(t *testing.T, conn io.Writer, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func expectLine(t *testing.T, replies *bufio.Reader, prefix string) {
	t.Helper()
	if line, err := replies.ReadString('\n'); err != nil || !strings.HasPrefix(line, prefix) {
		t.Fatalf("read %q, %v; want %q", line, err, prefix)
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out")
		}
	}
}

func TestCommandsAreAnsweredInOrder(t *testing.T) {
	f := start(t)
	got, err := ingesttest.Converse(t, f.address,
		"put m 1 1\nstats\r\nput m 1 1 a\nput m 1 x\nput m 1 1 b\nbogus 1\nversion\nhelp\ndropcaches\nput m 2 2\nexit\n")
	want := "tsd.points 1 1 host=a\n" +
		"put: illegal argument: invalid tag: a\n" +
		"put: invalid value: Invalid character 'x' in x\n" +
		"put: illegal argument: invalid tag: b\n" +
		"unknown command: bogus.  Try `help'.\n" +
		"halite 1\nbuilt today\n" +
		"available commands: dropcaches exit help put stats version \n" +
		"Caches dropped.\n"
	if got != want || err != nil {
		t.Errorf("replies are\n%s(%v), want\n%s", got, err, want)
	}
	f.AfterCrash().Expect("m{} @1000 1", "m{} @2000 2")
	if got, want := f.Refused(), map[string]int{"telnet/invalid_tag": 2, "telnet/invalid_number": 1, "telnet/unknown_command": 1}; !maps.Equal(got, want) {
		t.Errorf("refusals are %v, want %v", got, want)
	}
}

func TestAnyReplyMeansDurable(t *testing.T) {
	lines, samples := points(20_000)
	for _, last := range []string{"version\n", "bogus\n", "put m\n", "exit\n"} {
		f := start(t)
		f.OnSync(func() error { time.Sleep(2 * idleDelay); return nil })
		conn := ingesttest.Dial(t, f.address)
		send(t, conn, lines+last)
		if _, err := conn.Read(make([]byte, 1)); err != nil && !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		f.AfterCrash().Expect(samples...)
	}
}

func TestIdleConnectionIsSyncedAndGoesOn(t *testing.T) {
	f := start(t)
	conn := ingesttest.Dial(t, f.address)
	send(t, conn, "put m 1 1\nput m 1 x\nput m 2 2 ho")
	expectLine(t, bufio.NewReader(conn), "put: invalid value")
	send(t, conn, "st=a\n")
	eventually(t, func() bool { return len(f.Samples()) == 2 })
	f.AfterCrash().Expect("m{} @1000 1", `m{host="a"} @2000 2`)
}

func TestLastWriteWinsAcrossBatches(t *testing.T) {
	f := start(t)
	conn := ingesttest.Dial(t, f.address)
	f.OnSync(func() error { time.Sleep(3 * commitDelay); return nil })
	for i := range 50 {
		send(t, conn, fmt.Sprintf("put m 1 %d\n", i))
		time.Sleep(time.Millisecond)
	}
	send(t, conn, "version\n")
	expectLine(t, bufio.NewReader(conn), "halite")
	f.Expect("m{} @1000 49")
}

func TestParsingOverlapsTheCommit(t *testing.T) {
	f := start(t)
	syncing, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	conn := ingesttest.Dial(t, f.address)
	send(t, conn, "put m 1 1\nversion\n")
	expectLine(t, bufio.NewReader(conn), "halite")
	f.OnSync(sync.OnceValue(func() error { close(syncing); <-resume; return nil }))
	send(t, conn, "put m 2 1\n")
	<-syncing
	send(t, conn, "put m 3 x\n")
	eventually(t, func() bool { return f.Refused()["telnet/invalid_number"] == 1 })
}

func TestFailedSyncResetsTheConnection(t *testing.T) {
	for _, last := range []string{"", "version\n", "exit\n"} {
		f := start(t)
		f.OnSync(func() error { return errors.New("disk on fire") })
		conn := ingesttest.Dial(t, f.address)
		send(t, conn, "put m 1 1\n"+last)
		if replies, err := io.ReadAll(conn); len(replies) > 0 || !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("after %q the client read %q, %v", last, replies, err)
		}
		if got := f.Refused()["telnet/storage_failed"]; got != 1 {
			t.Errorf("%d lost points were counted, want 1", got)
		}
	}
}

func TestClientThatNeverReads(t *testing.T) {
	lines, samples := points(30_000)
	// The errors for these lines, like the replies to these commands, are more
	// than the kernel buffers.
	for name, filler := range map[string]string{
		"errors":   strings.Repeat("put m 1 "+strings.Repeat("x", 250)+"\n", 40_000),
		"commands": strings.Repeat("help\n", 200_000),
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			send(t, ingesttest.Dial(t, f.address), filler+lines)
			eventually(t, func() bool { return len(f.Samples()) == len(samples) })
		})
	}
}

func TestClientThatClosesWithoutReading(t *testing.T) {
	f := start(t)
	lines, samples := points(100_000)
	conn := ingesttest.Dial(t, f.address)
	send(t, conn, "put m 1 x\n\n"+lines)
	if err := conn.Close(); err != nil {
		t.Fatal(err)
	}
	eventually(t, func() bool { return len(f.Samples()) == len(samples) })
}

func TestErrorsLeftOutAreOwnedUpTo(t *testing.T) {
	const sent = 20_000
	replies, err := ingesttest.Converse(t, start(t).address, strings.Repeat("put m 1 x\n", sent))
	if err != nil {
		t.Fatal(err)
	}
	told := 0
	for line := range strings.Lines(replies) {
		n := 1
		_, _ = fmt.Sscanf(line, "put: %d more errors", &n)
		told += n
	}
	if told != sent {
		t.Errorf("the client was told of %d errors, want %d", told, sent)
	}
}

func TestOverlongLine(t *testing.T) {
	f := start(t)
	longest := "put m 1 1" + strings.Repeat(" ", maxLine-len("put m 1 1\n")) + "\n"
	got, err := ingesttest.Converse(t, f.address, longest+"put m 2 2"+strings.Repeat(" ", 3*maxLine)+"put m 3 3\nput m 4 4\n")
	if want := "put: illegal argument: line is longer than 262144 bytes\n"; got != want || err != nil {
		t.Errorf("replies are %q, %v; want %q", got, err, want)
	}
	f.Expect("m{} @1000 1", "m{} @4000 4")
}

func TestBrokenConnectionDropsItsUnfinishedLine(t *testing.T) {
	f := start(t)
	conn := ingesttest.Dial(t, f.address)
	send(t, conn, "put m 1 1\nversion\nput m 2 12")
	expectLine(t, bufio.NewReader(conn), "halite")
	if err := errors.Join(conn.SetLinger(0), conn.Close()); err != nil {
		t.Fatal(err)
	}
	eventually(t, func() bool { return f.Refused()["telnet/truncated_line"] == 1 })
	f.Expect("m{} @1000 1")
}

func TestStoppingStoresWhatWasSent(t *testing.T) {
	f := start(t)
	conn := ingesttest.Dial(t, f.address)
	replies := bufio.NewReader(conn)
	send(t, conn, "help\n")
	expectLine(t, replies, "available")
	time.Sleep(2 * idleDelay)
	lines, samples := points(1000)
	send(t, conn, lines)
	f.stop()
	f.AfterCrash().Expect(samples...)
	// More might have been on its way, so an orderly close would promise too much.
	if _, err := replies.ReadByte(); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the client read %v, want a reset", err)
	}
}

func TestBrowserRequestsStoreNothing(t *testing.T) {
	const body = "Content-Type: text/plain\r\n\r\n\nput m 1 1\nversion\n"
	for name, request := range map[string]string{
		"lower-case method": "patch / HTTP/1.1\r\nHost: localhost\r\n" + body,
		"put as method":     "put / HTTP/1.0\r\n" + body,
		"command as method": "version / HTTP/1.0\r\n" + body,
		"overlong target":   "patch /" + strings.Repeat("a", 2*maxLine) + " HTTP/1.1\r\nhost: localhost\r\n" + body,
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			if replies, err := ingesttest.Converse(t, f.address, request); replies != "" || err == nil {
				t.Errorf("the client read %q, %v; want a reset", replies, err)
			}
			f.stop()
			f.Expect()
			if got := f.Refused()["telnet/not_telnet"]; got != 1 {
				t.Errorf("%d connections were counted, want 1", got)
			}
		})
	}
}
