package tsdb

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/tsdb/wire"
)

// A lane carries the calls of one method between this run and another, and keeps a
// call whose outcome is unknown from taking effect late, over newer writes.
//
// Each request bears its sender's generation, which the sender raises when it loses
// sight of a call. A receiver that sees a higher one first waits for the calls under
// way, and from then on refuses the lower ones. Each request also bears its sender's
// manifest version, so that it is refused by an owner that got the keys since.
type lane struct {
	sending atomic.Uint64 // the generation of this run's calls
	// room is how many more active series the other run had room for when it last said.
	room atomic.Int64

	mu        sync.RWMutex // shared by the other run's calls
	receiving uint64       // their highest generation
}

type laneKey struct {
	run    uint64
	method string
}

type lanes struct {
	mu    sync.Mutex
	byKey map[laneKey]*lane
}

func (l *lanes) of(run uint64, method string) *lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := laneKey{run, method}
	if l.byKey[key] == nil {
		l.byKey[key] = &lane{}
	}
	return l.byKey[key]
}

// prune drops the lanes of the runs that are over.
func (l *lanes) prune(store *colstore.Store) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := store.Placement()
	maps.DeleteFunc(l.byKey, func(key laneKey, _ *lane) bool { return !isLive(p, key.run) })
}

func isLive(p *colstore.Placement, id uint64) bool {
	return slices.ContainsFunc(p.Runs(), func(run colstore.Run) bool { return run.ID == id && !p.IsFenced(run) })
}

// laneHeaderLen is the room that a request leaves at its front for its sender's run,
// generation and manifest version.
const laneHeaderLen = 3 * 8

// fencePatience bounds the wait of a caller who has given up already.
const fencePatience = time.Second

var errOvertaken = fmt.Errorf("%w: the call was overtaken by a later one", colstore.ErrNotOwner)

// begin calls a method that handle serves, on a run that p says is the right one.
func (db *DB) begin(ctx context.Context, p *colstore.Placement, to colstore.Run, method string, request []byte) cluster.Await {
	l := db.lanes.of(to.ID, method)
	generation := l.sending.Load()
	for i, word := range [...]uint64{db.store.Run().ID, generation, p.Version} {
		binary.BigEndian.PutUint64(request[8*i:], word)
	}
	await := db.node.Begin(ctx, to, method, request)
	return func(reply []byte) ([]byte, error) {
		reply, err := await(reply)
		if len(request) > laneHeaderLen && err != nil && (ctx.Err() != nil || errors.Is(err, cluster.ErrInterrupted)) {
			// The client may turn to another node next, so this cannot wait for our next call.
			l.sending.CompareAndSwap(generation, generation+1)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fencePatience)
			defer cancel()
			_, _ = db.begin(ctx, p, to, method, make([]byte, laneHeaderLen))(nil)
		}
		return reply, err
	}
}

// A laneHandler is a cluster.Handler that is also told its caller's manifest version.
type laneHandler func(ctx context.Context, version uint64, request, reply []byte) ([]byte, error)

func (db *DB) handle(method string, h laneHandler) {
	db.node.Handle(method, func(ctx context.Context, request, reply []byte) ([]byte, error) {
		return db.takeCall(ctx, method, h, request, reply)
	})
}

func (db *DB) takeCall(ctx context.Context, method string, h laneHandler, request, reply []byte) ([]byte, error) {
	if len(request) < laneHeaderLen {
		return nil, wire.ErrMalformed
	}
	from, generation, version := binary.BigEndian.Uint64(request), binary.BigEndian.Uint64(request[8:]), binary.BigEndian.Uint64(request[16:])
	l := db.lanes.of(from, method)
	if l.mu.RLock(); generation > l.receiving {
		l.mu.RUnlock()
		l.mu.Lock()
		l.receiving = max(l.receiving, generation)
		l.mu.Unlock()
		l.mu.RLock()
	}
	defer l.mu.RUnlock()
	switch {
	case db.closed.Load():
		return nil, colstore.ErrClosed
	case !isLive(db.store.Placement(), from):
		return nil, fmt.Errorf("%w: the other nodes have taken this one for dead", colstore.ErrUnavailable)
	case generation < l.receiving:
		return nil, errOvertaken
	case len(request) == laneHeaderLen: // it only raises the generation
		return reply, nil
	}
	reply, err := h(ctx, version, request[laneHeaderLen:], reply)
	if errors.Is(err, colstore.ErrInDoubt) { // every method may be repeated
		err = fmt.Errorf("%w: %w", colstore.ErrUnavailable, err)
	}
	return reply, err
}
