package rest

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

const (
	// maxScanners bounds the open scanners, each of which pins memtables and files.
	maxScanners = 1000
	scannerIdle = time.Minute
	// rememberedScanners is how many ended scanners can still say why they ended.
	rememberedScanners = 10_000
)

var (
	errExhausted    = errors.New("the scanner has no more cells")
	errNoScanner    = refusal(fasthttp.StatusNotFound, "no such scanner")
	errExpired      = refusal(fasthttp.StatusGone, "the scanner expired: it was idle for over %v", scannerIdle)
	errManyScanners = refusal(fasthttp.StatusServiceUnavailable, "%d scanners are open, which is the limit: DELETE those that are not needed", maxScanners)
)

type scannerKey struct{ table, id string }

// scanner is a scan that lives from one request to the next.
type scanner struct {
	key    scannerKey
	batch  int // cells in an answer
	cancel context.CancelFunc

	mu     sync.Mutex // taken before scanners.mu
	cells  service.Scanner
	held   bool // the current cell has yet to be sent
	used   time.Time
	expiry *time.Timer
	ended  error
}

// peek returns the next cell to send, until it is taken, or else why there is none.
func (s *scanner) peek() (*colstore.Cell, error) {
	if s.held = s.held || s.cells.Next(); s.held {
		return s.cells.Cell(), nil
	}
	if err := s.cells.Err(); err != nil {
		return nil, err
	}
	return nil, errExhausted
}

func (s *scanner) take() { s.held = false }

// scanners holds a gateway's scanners.
type scanners struct {
	idle time.Duration

	mu       sync.Mutex
	open     map[scannerKey]*scanner
	ended    map[scannerKey]error
	endOrder []scannerKey
	closed   bool
}

func newScanners() *scanners {
	return &scanners{idle: scannerIdle, open: map[scannerKey]*scanner{}, ended: map[scannerKey]error{}}
}

// start opens a scan, and returns its id.
func (all *scanners) start(svc service.Service, table string, scan service.Scan, batch int) (string, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cells, err := svc.Scan(ctx, table, scan)
	if err != nil {
		cancel()
		return "", err
	}
	s := &scanner{key: scannerKey{table, rand.Text()}, batch: batch, cancel: cancel, cells: cells, used: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := all.admit(s); err != nil {
		cancel()
		cells.Close()
		return "", err
	}
	s.expiry = time.AfterFunc(all.idle, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if time.Since(s.used) >= all.idle {
			all.end(s, errExpired)
		}
	})
	return s.key.id, nil
}

func (all *scanners) admit(s *scanner) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case all.closed:
		return colstore.ErrClosed
	case len(all.open) >= maxScanners:
		return errManyScanners
	}
	all.open[s.key] = s
	return nil
}

// find returns an open scanner, or else why there is none.
func (all *scanners) find(key scannerKey) (*scanner, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.open[key]; s != nil {
		return s, nil
	}
	if reason := all.ended[key]; reason != nil {
		return nil, reason
	}
	return nil, errNoScanner
}

// use gives read the scanner to itself. If read fails or ctx ends meanwhile, cells
// may have been lost, so the scanner ends.
func (all *scanners) use(ctx context.Context, key scannerKey, read func(*scanner) error) error {
	s, err := all.find(key)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		return s.ended
	}
	keep := context.AfterFunc(ctx, s.cancel)
	if err = read(s); !keep() {
		err = ctx.Err()
	}
	switch {
	case errors.Is(err, errExhausted):
		all.end(s, errExhausted)
	case err != nil:
		all.end(s, refusal(fasthttp.StatusGone, "the scanner failed: %v", err))
	default:
		s.used = time.Now()
		s.expiry.Reset(all.idle)
	}
	return err
}

// end frees what a scanner holds. It needs s.mu.
func (all *scanners) end(s *scanner, reason error) {
	if s.ended != nil {
		return
	}
	s.ended = reason
	s.expiry.Stop()
	s.cancel()
	s.cells.Close()

	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.open, s.key)
	all.ended[s.key], all.endOrder = reason, append(all.endOrder, s.key)
	if len(all.endOrder) > rememberedScanners {
		delete(all.ended, all.endOrder[0])
		all.endOrder = all.endOrder[1:]
	}
}

// interrupt ends a scanner, even one that is in use.
func (all *scanners) interrupt(s *scanner) {
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	all.end(s, errNoScanner)
}

// remove ends a scanner and forgets it.
func (all *scanners) remove(key scannerKey) error {
	s, err := all.find(key)
	if errors.Is(err, errNoScanner) {
		return err
	}
	if s != nil {
		all.interrupt(s)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.ended, key)
	return nil
}

func (all *scanners) close() {
	all.mu.Lock()
	all.closed = true
	open := slices.Collect(maps.Values(all.open))
	all.mu.Unlock()
	for _, s := range open {
		all.interrupt(s)
	}
}
