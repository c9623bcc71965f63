package telnet

import (
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	// A client that does not read loses error lines once this many bytes wait
	// for it, and at twice as many the replies to commands too.
	maxWaiting = 512 << 10
	// drainTime is how long a closing connection waits for its client to take
	// the last replies.
	drainTime = 2 * time.Second
)

// replies carries lines to the client without ever waiting for it. Lines are
// held back until release.
type replies struct {
	conn    net.Conn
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
	}
}

// addError holds a line that the client has not asked for.
func (r *replies) addError(line string) {
	if len(r.held)+r.backlog() > maxWaiting {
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
	if r.dropped > 0 && r.backlog() <= maxWaiting {
		r.add(fmt.Sprintf("put: %d more errors are not shown", r.dropped))
		r.dropped = 0
	}
	r.add(lines...)
	held := r.held
	r.held = nil

	r.mu.Lock()
	defer r.mu.Unlock()
	if len(held) == 0 || len(r.queued) > 2*maxWaiting {
		return
	}
	r.queued = append(r.queued, held...)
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
	}
}

// drain waits, for drainTime at most, until what was released has been sent.
func (r *replies) drain() {
	_ = r.conn.SetWriteDeadline(time.Now().Add(drainTime)) // fails only if writes do
	r.writer.Wait()
}
