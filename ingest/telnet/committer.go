package telnet

import (
	"context"
	"sync"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/tsdb"
)

const reasonStorageFailed tsdb.Reason = "storage_failed"

// A committer commits a connection's batches in the background. It takes them
// one at a time, which keeps the last write last and makes a slow store slow
// the client down. The first failure resets the connection.
type committer struct {
	refusals *ingest.Refusals
	socket   socket
	running  sync.WaitGroup
	err      error // belongs to the running commit, if there is one
}

// start waits for the commit before, and then takes over the flushed batch b and its memory.
func (c *committer) start(ctx context.Context, b *point.Batch, memory httpkit.Lease) {
	c.running.Wait()
	c.running.Go(func() {
		defer memory.Release()
		defer b.Close()
		if c.err == nil {
			// A stopping server still stores what it has read.
			c.err = c.refusals.Guard(door, func() error { return b.Commit(context.WithoutCancel(ctx)) })
		}
		if c.err != nil {
			c.refusals.Record(door, ingest.Tally{{Reason: reasonStorageFailed, Count: b.Accepted(), Detail: c.err.Error()}})
			c.socket.reset()
		}
	})
}

// wait returns nil once every batch started so far is durable.
func (c *committer) wait() error {
	c.running.Wait()
	return c.err
}
