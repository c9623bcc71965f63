package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

const (
	// loadWait lets the server notice that the client of an earlier load has left.
	loadWait = time.Second
	// heartbeat keeps a proxy from taking an open load's answer for dead.
	heartbeat = 10 * time.Second
)

var (
	errLoadOver     = invalid(errors.New("the bulk load is over: it was committed or closed, or lost its connection"))
	errTooManyLoads = fmt.Errorf("%w: the server is running its limit of %d bulk loads", colstore.ErrOverloaded, MaxLoads)
)

// loads are the bulk loads under way. The request that opens one is answered with
// its id and then kept open; other requests bring the cells. When that first
// request ends, for whatever reason, so does the load.
type loads struct {
	svc   service.Service
	slots chan struct{}
	byID  sync.Map // of *load
}

type load struct {
	owner string             // the only user who can add to it
	end   context.CancelFunc // ends the request that opened it

	mu     sync.Mutex
	loader service.Loader // nil once closed
}

func newLoads(svc service.Service) *loads {
	return &loads{svc: svc, slots: make(chan struct{}, MaxLoads)}
}

func (ls *loads) open(rc *fasthttp.RequestCtx) error {
	d := decodeRequest(context.Background(), rc.PostBody())
	table := d.string()
	if err := d.end(); err != nil {
		return invalid(err)
	}
	if !httpkit.CanStream(rc) {
		return errCannotStream
	}
	ctx, cancel := httpkit.Context(rc)
	loader, err := ls.svc.Load(ctx, table)
	if err != nil {
		cancel()
		return err
	}
	l := &load{owner: access.NameOf(ctx), end: cancel, loader: loader}
	select {
	case ls.slots <- struct{}{}:
	case <-time.After(loadWait):
		l.close()
		return errTooManyLoads
	}
	stream(rc, func(send func([]byte) error) error {
		id := rand.Text()
		ls.byID.Store(id, l)
		defer func() {
			ls.byID.Delete(id)
			l.mu.Lock()
			defer l.mu.Unlock()
			l.close()
			<-ls.slots
		}()
		return holdOpen(ctx, id, send)
	})
	return nil
}

// holdOpen sends a load's id, and again at each heartbeat, until ctx ends.
func holdOpen(ctx context.Context, id string, send func([]byte) error) error {
	var e encoder
	e.frame(func() byte {
		e.buf = append(e.buf, id...)
		return frameMore
	})
	for {
		if err := send(e.buf); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(heartbeat):
		}
	}
}

// close needs mu, once the load is shared.
func (l *load) close() {
	if l.loader != nil {
		l.end()
		l.loader.Close()
		l.loader = nil
	}
}

// with runs f on the load that a request names, once the request has been read.
func (ls *loads) with(ctx context.Context, id string, d *decoder, f func(*load) error) error {
	if err := d.end(); err != nil {
		return invalid(err)
	}
	found, _ := ls.byID.Load(id)
	l, ok := found.(*load)
	if !ok || l.owner != access.NameOf(ctx) {
		return errLoadOver
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loader == nil {
		return errLoadOver
	}
	return f(l)
}

// add ends the load at its first error, so that a part of it is never committed.
func (ls *loads) add(ctx context.Context, request []byte) ([]byte, error) {
	d := decodeRequest(ctx, request)
	id, mutations := d.string(), d.mutations()
	return nil, ls.with(ctx, id, d, func(l *load) error {
		for _, m := range mutations {
			if err := l.loader.Add(ctx, m); err != nil {
				l.close()
				return err
			}
		}
		return nil
	})
}

func (ls *loads) commit(ctx context.Context, request []byte) ([]byte, error) {
	d := decodeRequest(ctx, request)
	return nil, ls.with(ctx, d.string(), d, func(l *load) error {
		defer l.close()
		return l.loader.Commit(ctx)
	})
}
