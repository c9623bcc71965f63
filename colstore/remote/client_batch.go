package remote

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/halitedb/halite/colstore"
)

const (
	// batchSize is the most that mutations share one request up to.
	batchSize = 2 << 20
	// itemOverhead stands for the lengths and numbers of a change or a cell. It
	// also keeps a batch of tiny changes well under MaxRequestItems.
	itemOverhead = 16
	// A load's batch is sent again while the server is busy, lest the whole load be lost.
	maxLoadTries, busyPause = 30, 200 * time.Millisecond
)

// batch gathers mutations into requests of bounded size.
type batch struct {
	client *Client
	call   string
	name   string // of the table or load

	request *encoder // nil while empty
	size    int
}

// add copies m, after sending what it has if m does not fit.
func (b *batch) add(ctx context.Context, m *colstore.Mutation) error {
	size := itemOverhead + len(m.Row) + len(m.Visibility)
	for i := range m.Changes {
		c := &m.Changes[i]
		size += itemOverhead + len(c.Qualifier) + len(c.Value) + len(c.Columns.Start) + len(c.Columns.End)
	}
	if b.size > 0 && b.size+size > batchSize && b.client.carrier == nil {
		if err := b.send(ctx); err != nil {
			return err
		}
	}
	e := b.encoder()
	if len(e.buf)+size > cap(e.buf) {
		e.buf = slices.Grow(e.buf, max(size, len(e.buf))) // append would grow by only a quarter
	}
	e.mutation(m)
	b.size += size
	return nil
}

func (b *batch) encoder() *encoder {
	if b.request == nil {
		b.request = newRequest(b.name)
	}
	return b.request
}

// send makes the call even with no mutations, so that the name is checked. The
// buffer is not used again, since net/http may read it after the call has returned.
func (b *batch) send(ctx context.Context) error {
	_, err := b.client.call(ctx, b.call, b.encoder().buf)
	for tries := 1; b.call == callLoadAdd && tries < maxLoadTries && errors.As(err, new(busyError)); tries++ {
		select {
		case <-ctx.Done():
		case <-time.After(busyPause):
		}
		_, err = b.client.call(ctx, b.call, b.request.buf)
	}
	b.request, b.size = nil, 0
	return err
}
