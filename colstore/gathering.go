package colstore

import (
	"time"

	"github.com/halitedb/halite/colstore/internal/wake"
)

// maxGathering bounds the wait after a put that was unusually slow.
const maxGathering = 50 * time.Millisecond

// gathering holds back a shared store's next commit until the writers that the last one
// served have had time to return. Otherwise they fall into groups that take turns, and
// each put to an object store costs CPU and money, however little it carries.
//
// A lone writer never waits, and nor does one that finds the log idle.
type gathering struct {
	writers  int       // seen at the end of the last commit; guarded by queueMu
	until    time.Time // guarded by logMu
	complete wake.Signal
}

// gather needs logMu.
func (s *Store) gather() {
	g := &s.shared.gathering
	for time.Now().Before(g.until) {
		s.queueMu.Lock()
		missing := g.writers - len(s.queue)
		s.queueMu.Unlock()
		if missing <= 0 {
			return
		}
		select {
		case <-g.complete:
		case <-time.After(time.Until(g.until)):
		}
	}
}

// expectWriters notes a commit of so many batches, none of them answered yet. The next
// waits at most four times as long as this one took. It needs logMu.
func (s *Store) expectWriters(batches int, took time.Duration) {
	g := &s.shared.gathering
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	g.writers, g.until = batches+len(s.queue), time.Now().Add(min(4*took, maxGathering))
}
