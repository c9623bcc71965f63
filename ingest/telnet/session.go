package telnet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/tsdb"
)

const (
	// commitDelay is how long a batch stays open, so that many lines share
	// the cost of a sync. It also bounds the batch's size.
	commitDelay = 5 * time.Millisecond
	// idleDelay is how long a client must pause before it is sent its errors.
	// If one reached a client that closes without reading, its kernel would
	// throw away the lines that it has yet to send.
	idleDelay = 50 * time.Millisecond
	// stopDelay is how long a stopping server reads from a busy client.
	stopDelay = time.Second
)

const reasonTruncated tsdb.Reason = "truncated_line"

var errStopping = errors.New("the server is stopping")

// A session is the state of one connection. Its goroutine parses lines into
// one batch while another goroutine commits the batch before.
type session struct {
	*Server
	socket  socket
	lines   lineReader
	replies replies
	tally   ingest.Tally
	started bool // a line has been seen
	idle    bool // nothing has been read for idleDelay
	mayPut  bool // Permit has said so since the last read
	stopAt  time.Time

	batch     *point.Batch  // nil between a commit and the next point
	memory    httpkit.Lease // of the batch
	commitAt  time.Time
	committer committer
}

func newSession(server *Server, conn net.Conn) *session {
	socket := newSocket(conn)
	return &session{
		Server:    server,
		socket:    socket,
		replies:   replies{conn: conn, all: &server.replyBytes},
		lines:     lineReader{largeInUse: &server.largeBuffers},
		committer: committer{refusals: server.refusals, socket: socket},
	}
}

func (s *session) serve(ctx context.Context, head []byte) {
	defer s.abandon()
	defer context.AfterFunc(ctx, func() { _ = s.socket.SetReadDeadline(time.Now()) })()

	err := s.receive(ctx, head)
	if errors.Is(err, errHTTP) {
		return
	}
	if errors.Is(err, errDenied) {
		s.replies.drain()
		return // with a reset, since what the client sent next is not stored
	}
	finished := errors.Is(err, io.EOF) || errors.Is(err, errExit)
	if !finished && len(s.lines.unread) > 0 {
		s.tally.Add(ingest.Refuse(reasonTruncated, "the connection broke within a line: %v", err), 1,
			func() []byte { return s.lines.unread })
	}
	if s.reply(ctx) == nil && finished {
		s.replies.drain()
		s.socket.closeInOrder()
	}
}

// abandon releases what the session holds, however it ended.
func (s *session) abandon() {
	_ = s.committer.wait() // it has reported its own failure
	s.socket.reset()
	s.replies.drain()
	s.replies.discard()
	if s.batch != nil {
		s.batch.Close()
	}
	s.memory.Release()
	s.lines.close()
	s.recordRefusals()
}

// receive handles the client's lines until there is a reason to stop.
func (s *session) receive(ctx context.Context, head []byte) (err error) {
	for r := bytes.NewReader(head); r.Len() > 0 && err == nil; {
		err = s.consume(ctx, r)
	}
	for err == nil {
		s.setDeadline(ctx)
		if err = s.consume(ctx, s.socket); errors.Is(err, os.ErrDeadlineExceeded) {
			err = s.onDeadline(ctx)
		}
		if err == nil && !s.stopAt.IsZero() && (s.idle || time.Now().After(s.stopAt)) {
			err = errStopping
		}
	}
	if errors.Is(err, io.EOF) && len(s.lines.unread) > 0 {
		// The client has finished, so this is its whole last line.
		return cmp.Or(s.consume(ctx, bytes.NewReader([]byte("\n"))), err)
	}
	return err
}

// setDeadline makes the next read end when there is something else to do.
func (s *session) setDeadline(ctx context.Context) {
	var deadline time.Time
	if s.batch != nil {
		deadline = s.commitAt
	} else if !s.idle {
		deadline = time.Now().Add(idleDelay)
	}
	_ = s.socket.SetReadDeadline(deadline) // if this fails, so does the read

	// Asking only now catches a wake-up that the line above has undone.
	if ctx.Err() != nil && s.stopAt.IsZero() {
		s.stopAt, s.idle = time.Now().Add(stopDelay), false
		s.setDeadline(ctx)
	}
}

func (s *session) onDeadline(ctx context.Context) error {
	if s.batch != nil {
		s.startCommit(ctx)
		return nil
	}
	if ctx.Err() != nil && s.stopAt.IsZero() {
		return nil // woken to stop, which says nothing of the client
	}
	s.idle = true
	s.lines.shrink()
	return s.reply(ctx)
}

// consume reads from src once and handles the lines that this completes.
func (s *session) consume(ctx context.Context, src io.Reader) error {
	n, readErr := s.lines.fill(src)
	if n > 0 {
		s.idle, s.mayPut = false, false
		s.reserve(ctx)
	}
	for line, overlong := s.lines.next(); line != nil; line, overlong = s.lines.next() {
		if err := s.handle(ctx, line, overlong); err != nil {
			return err
		}
	}
	s.flush()
	s.recordRefusals()
	if s.batch == nil {
		s.memory.Release()
	}
	return readErr
}

// reserve waits for memory for the lines that have been read, which holds the client back.
func (s *session) reserve(ctx context.Context) {
	need := httpkit.WorkPerByte * len(s.lines.unread)
	leased := s.options.Budget == nil || s.memory != httpkit.Lease{} // not after a command that took the lease along
	if s.batch != nil && leased && s.memory.Grow(s.batch.Size()+need) {
		return
	}
	s.startCommit(ctx)
	// Even a stopping server stores what it has read, so this cannot fail.
	s.memory, _ = s.options.Budget.Reserve(context.WithoutCancel(ctx), need)
}

// put adds a line, whose arguments follow the command word, to the batch.
func (s *session) put(line, arguments []byte) {
	if s.batch == nil {
		s.batch = point.NewBatch(s.db, tsdb.DoorTelnet, s)
		s.commitAt = time.Now().Add(commitDelay)
	}
	p := s.batch.Next()
	p.Source = line
	s.batch.Add(p.ParseLine(arguments))
}

// flush has all lines so far judged, so that their buffer can be reused and a
// later reply cannot overtake their errors.
func (s *session) flush() {
	if s.batch != nil {
		s.batch.Flush()
	}
}

func (s *session) startCommit(ctx context.Context) {
	if s.batch != nil {
		s.committer.start(ctx, s.batch, s.memory)
		s.batch, s.memory = nil, httpkit.Lease{}
	}
}

func (s *session) recordRefusals() {
	s.refusals.Record(door, s.tally)
	s.tally = s.tally[:0]
}

// reply sends the errors so far and then lines, once all points are durable.
func (s *session) reply(ctx context.Context, lines ...string) error {
	s.flush()
	s.recordRefusals()
	s.startCommit(ctx)
	if err := s.committer.wait(); err != nil {
		return err
	}
	s.replies.release(lines...)
	return nil
}
