package thrift

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	scannerIdleLimit = 10 * time.Minute
	// maxScans bounds the scanners that have not reached their end, each of which
	// holds on to files and memory.
	maxScans = 1024
)

// scanners lends scanners to clients by id.
type scanners struct {
	mu     sync.Mutex // taken after a lease's
	leases map[int32]*lease
	scans  int
}

type lease struct {
	mu      sync.Mutex // held while the scanner is in use
	scanner *scanner   // nil once closed
	expiry  *time.Timer
}

func newScanners() *scanners { return &scanners{leases: map[int32]*lease{}} }

// add takes over s. Ids are random, so that one from before a restart is unknown.
func (all *scanners) add(s *scanner) (id int32, _ error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.scans == maxScans {
		s.end(nil)
		return 0, fmt.Errorf("%d scanners are open, which is the limit: close those that are done with", maxScans)
	}
	for id == 0 || all.leases[id] != nil {
		id = rand.Int32()
	}
	all.leases[id] = &lease{scanner: s, expiry: time.AfterFunc(scannerIdleLimit, func() { _ = all.close(id) })}
	all.scans++
	return id, nil
}

// use runs f alone on a scanner, and renews its lease.
func (all *scanners) use(id int32, f func(*scanner) error) error {
	return all.locked(id, func(l *lease) error {
		l.expiry.Stop()
		defer l.expiry.Reset(scannerIdleLimit)
		return f(l.scanner)
	})
}

func (all *scanners) close(id int32) error {
	return all.locked(id, func(l *lease) error {
		l.expiry.Stop()
		l.scanner.end(nil)
		l.scanner = nil
		return nil
	})
}

func (all *scanners) closeAll() {
	all.mu.Lock()
	leases := maps.Clone(all.leases)
	all.mu.Unlock()
	for id := range leases {
		_ = all.close(id) // it may just have expired
	}
}

// locked runs f on an open lease, and accounts for what f ended or closed.
func (all *scanners) locked(id int32, f func(*lease) error) error {
	all.mu.Lock()
	l := all.leases[id]
	all.mu.Unlock()
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
	}
	if l == nil || l.scanner == nil {
		return invalid("no scanner has the id %d: it was closed, or was idle for %v", id, scannerIdleLimit)
	}
	s, wasScanning := l.scanner, l.scanner.cells != nil
	defer func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if wasScanning && s.cells == nil {
			all.scans--
		}
		if l.scanner == nil {
			delete(all.leases, id)
		}
	}()
	return f(l)
}
