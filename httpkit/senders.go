package httpkit

import (
	"net"
	"sync"
	"time"
)

// A sender is slow if it has not delivered 1/sendSteps of the memory that it holds
// in sendPatience. That matters only while another request waits for such memory.
const (
	sendPatience = 2 * time.Second
	sendSteps    = 8
)

// senders are the connections that hold memory for a body that is still arriving.
type senders struct {
	patience time.Duration

	mu       sync.Mutex
	progress map[net.Conn]time.Time // when each last made a step
	swept    time.Time
}

func (s *senders) advance(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.progress == nil {
		s.progress = map[net.Conn]time.Time{}
	}
	s.progress[conn] = time.Now()
}

func (s *senders) remove(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.progress, conn)
}

// sweepInterval is how often those who wait call cutOffSlow.
func (s *senders) sweepInterval() time.Duration { return s.patience / 4 }

// cutOffSlow fails the reads of slow senders.
func (s *senders) cutOffSlow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if now.Sub(s.swept) < s.sweepInterval()/2 {
		return
	}
	s.swept = now
	for conn, last := range s.progress {
		if now.Sub(last) > s.patience {
			_ = conn.SetReadDeadline(now) // if this fails, so does the read
			delete(s.progress, conn)
		}
	}
}
