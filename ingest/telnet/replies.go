package telnet

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A client that does not read loses error lines once this many bytes wait
	// for it, and at twice as many the replies to commands too.
	maxWaiting = 512 << 10
	// While allWaiting bytes wait on all connections together, it is leastWaiting.
	allWaiting, leastWaiting = 16 << 20, 16 << 10
	// drainTime is how long a closing connection waits for its client to take
	// the last replies.
	drainTime = 2 * time.Second
)

// replies carries lines to the client without ever waiting for it. Lines are
// held back until release.
type replies struct {
	conn    net.Conn
	all     *atomic.Int64 // bytes that are held, queued or being written, on all connections
	held    []byte
	dropped int // error lines left out since the last release

	writer  sync.WaitGroup
	mu      sync.Mutex
	queued  []byte
	writing bool
}

// add holds lines that answer a command.
func (r *replies) add(lines ...string) {
	for _, line := range lines {
		r.held = append(append(r.held, line...), '\n')
		r.all.Add(int64(len(line) + 1))
	}
}

// limit returns the bytes that may wait for this client.
func (r *replies) limit() int {
	if r.all.Load() > allWaiting {
		return leastWaiting
	}
	return maxWaiting
}

// discard drops what is held.
func (r *replies) discard() {
	r.all.Add(-int64(len(r.held)))
	r.held = nil
}

// addError holds a line that the client has not asked for.
func (r *replies) addError(line string) {
	if len(r.held)+r.backlog() > r.limit() {
		r.dropped++
		return
	}
	r.add(line)
}

func (r *replies) backlog() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.queued)
}

// release starts sending what is held, followed by the given lines.
func (r *replies) release(lines ...string) {
	if r.dropped > 0 && r.backlog() <= r.limit() {
		r.add(fmt.Sprintf("put: %d more errors are not shown", r.dropped))
		r.dropped = 0
	}
	r.add(lines...)

	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.held) == 0 || len(r.queued) > 2*r.limit() {
		r.discard()
		return
	}
	r.queued, r.held = append(r.queued, r.held...), nil
	if !r.writing {
		r.writing = true
		r.writer.Go(r.write)
	}
}

func (r *replies) write() {
	for {
		r.mu.Lock()
		text := r.queued
		r.queued, r.writing = nil, len(text) > 0
		r.mu.Unlock()
		if len(text) == 0 {
			return
		}
		// A client that is gone may have left lines to read, so this failure
		// must not end the session.
		_, _ = r.conn.Write(text)
		r.all.Add(-int64(len(text)))
	}
}

// drain waits, for drainTime at most, until what was released has been sent.
func (r *replies) drain() {
	_ = r.conn.SetWriteDeadline(time.Now().Add(drainTime)) // fails only if writes do
	r.writer.Wait()
}
