// Package lease keeps a gateway's scans open from one request to the next.
//
// Invariants:
//   - A scan has one reader at a time, and is unknown to all but the user who opened it.
//   - A scan that has failed or expired never looks like one that has finished.
//   - A scan frees its files and its place under the limit as soon as it ends.
package lease

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
)

// Why a scanner cannot be opened or read.
var (
	ErrTooMany   = service.ErrTooManyScans
	ErrUnknown   = errors.New("no such scanner")
	ErrExhausted = errors.New("the scanner has no more cells")
	ErrExpired   = errors.New("the scanner expired")
	ErrFailed    = errors.New("the scan failed")
)

// maxRemembered is how many scanners that have ended, but were never removed, can
// still say why they ended.
const maxRemembered = 100_000

// Registry lends scanners by key. Each has the gateway's Settings for it. It is
// safe for concurrent use.
type Registry[Key comparable, Settings any] struct {
	limit int
	idle  time.Duration

	mu     sync.Mutex
	leases map[Key]*lease[Key, Settings]
	ended  list.List // of keys in leases, oldest first
	closed bool
}

type lease[Key comparable, Settings any] struct {
	key      Key
	settings Settings
	owner    string
	caller   atomic.Pointer[access.Principal] // the owner, as of its latest request
	cancel   context.CancelFunc
	place    *list.Element // in Registry.ended; needs Registry.mu

	mu     sync.Mutex // taken before Registry.mu
	cursor Cursor
	used   time.Time
	expiry *time.Timer
	ended  error
}

// NewRegistry allows limit scans at once, each of which may idle for so long.
func NewRegistry[Key comparable, Settings any](limit int, idle time.Duration) *Registry[Key, Settings] {
	return &Registry[Key, Settings]{limit: limit, idle: idle, leases: map[Key]*lease[Key, Settings]{}}
}

// Open starts a scan that outlives ctx, under the first unused key that newKey gives.
func (r *Registry[Key, Settings]) Open(ctx context.Context, svc service.Data, table string, scan service.Scan, settings Settings, newKey func() Key) (none Key, _ error) {
	l := &lease[Key, Settings]{settings: settings, owner: access.NameOf(ctx)}
	l.caller.Store(access.From(ctx))
	lasting, cancel := context.WithCancel(access.WithCurrent(context.Background(), l.caller.Load))
	defer context.AfterFunc(ctx, cancel)()
	cells, err := svc.Scan(lasting, table, scan)
	if err != nil {
		cancel()
		return none, err
	}
	l.cancel, l.cursor, l.used = cancel, Cursor{cells: cells}, time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := r.admit(l, newKey); err != nil {
		cancel()
		cells.Close()
		return none, err
	}
	l.expiry = time.AfterFunc(r.idle, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if time.Since(l.used) >= r.idle {
			r.end(l, fmt.Errorf("%w: it was idle for %v", ErrExpired, r.idle))
		}
	})
	return l.key, nil
}

func (r *Registry[Key, Settings]) admit(l *lease[Key, Settings], newKey func() Key) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return colstore.ErrClosed
	case len(r.leases)-r.ended.Len() >= r.limit:
		return fmt.Errorf("%w: %d scanners are open, which is the limit; close those that are not needed", ErrTooMany, r.limit)
	}
	for l.key = newKey(); r.leases[l.key] != nil; {
		l.key = newKey()
	}
	r.leases[l.key] = l
	return nil
}

func (r *Registry[Key, Settings]) find(ctx context.Context, key Key) (*lease[Key, Settings], error) {
	user := access.NameOf(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.leases[key]; l != nil && l.owner == user {
		return l, nil
	}
	return nil, ErrUnknown
}

// Use gives read a scanner to itself and renews its lease, or says why it has ended.
// If read fails or panics, or ctx ends meanwhile, cells may have been lost, so the
// scanner ends.
func (r *Registry[Key, Settings]) Use(ctx context.Context, key Key, read func(*Cursor, Settings) error) (err error) {
	l, err := r.find(ctx, key)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return l.ended
	}
	l.caller.Store(access.From(ctx))
	keep := context.AfterFunc(ctx, l.cancel)
	defer func() {
		if !keep() {
			err = ctx.Err()
		}
		switch {
		case errors.Is(err, ErrExhausted):
			r.end(l, ErrExhausted)
		case err != nil: // only as text, lest it pass for a fault of the later request
			r.end(l, fmt.Errorf("%w: %s", ErrFailed, err.Error()))
		default:
			l.used = time.Now()
			l.expiry.Reset(r.idle)
		}
	}()
	err = errPanicked // unless read returns
	return read(&l.cursor, l.settings)
}

var errPanicked = errors.New("the server's log has the cause")

// end frees what a scanner holds. It needs l.mu.
func (r *Registry[Key, Settings]) end(l *lease[Key, Settings], reason error) {
	if l.ended != nil {
		return
	}
	l.expiry.Stop()
	l.cancel()
	l.cursor.cells.Close()
	l.ended, l.cursor = reason, Cursor{}

	r.mu.Lock()
	defer r.mu.Unlock()
	if l.place = r.ended.PushBack(l.key); r.ended.Len() > maxRemembered {
		r.forget(r.leases[r.ended.Front().Value.(Key)])
	}
}

// forget drops a scanner that has ended. It needs r.mu.
func (r *Registry[Key, Settings]) forget(l *lease[Key, Settings]) {
	if r.leases[l.key] == l {
		r.ended.Remove(l.place)
		delete(r.leases, l.key)
	}
}

// Remove ends a scanner, even one that is in use, and forgets it. It fails only
// with ErrUnknown.
func (r *Registry[Key, Settings]) Remove(ctx context.Context, key Key) error {
	l, err := r.find(ctx, key)
	if err == nil {
		r.remove(l)
	}
	return err
}

func (r *Registry[Key, Settings]) remove(l *lease[Key, Settings]) {
	l.cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	r.end(l, ErrUnknown)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forget(l)
}

// Close removes all scanners, and refuses new ones.
func (r *Registry[Key, Settings]) Close() {
	r.mu.Lock()
	r.closed = true
	leases := maps.Clone(r.leases)
	r.mu.Unlock()
	for _, l := range leases {
		r.remove(l)
	}
}
