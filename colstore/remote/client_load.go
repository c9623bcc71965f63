package remote

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// loader sends a bulk load in batches, while it holds open the request that began it.
type loader struct {
	ctx     context.Context // the caller's
	hangUp  context.CancelFunc
	holding sync.WaitGroup
	batch   batch
	err     error // why the load is over
}

// Load implements [service.Data]. Mutations are sent in batches, so Add may report
// the error of an earlier one. Any error ends the load with nothing stored, but
// for one from the network or the context during Commit, which leaves all or nothing.
func (c *Client) Load(ctx context.Context, table string) (service.Loader, error) {
	connected, hangUp := context.WithCancel(ctx)
	body, _, err := c.open(connected, callLoad, newRequest(table).buf)
	if err != nil {
		hangUp()
		return nil, err
	}
	_, id, err := readFrame(body, nil)
	l := &loader{ctx: ctx, hangUp: hangUp, batch: batch{client: c, call: callLoadAdd, name: string(id)}}
	l.holding.Go(func() {
		defer body.Close()
		_, _ = io.Copy(io.Discard, body) // if the connection is lost, the next batch is refused
	})
	if err != nil {
		l.Close()
		return nil, c.broken(ctx, err)
	}
	return l, nil
}

// step runs f if the load is still on, and ends the load if f fails.
func (l *loader) step(f func() error) error {
	if l.err = cmp.Or(l.err, l.ctx.Err()); l.err == nil {
		l.err = f()
	}
	if l.err != nil {
		l.hangUp()
	}
	return l.err
}

func (l *loader) Add(ctx context.Context, m *colstore.Mutation) error {
	return l.step(func() error { return l.batch.add(ctx, m) })
}

func (l *loader) Commit(ctx context.Context) error {
	defer l.Close()
	return l.step(func() error {
		if err := l.batch.send(ctx); err != nil {
			return err
		}
		_, err := l.batch.client.call(ctx, callLoadCommit, newRequest(l.batch.name).buf)
		return err
	})
}

func (l *loader) Close() {
	l.err = cmp.Or(l.err, errLoadOver)
	l.hangUp()
	l.holding.Wait()
}
