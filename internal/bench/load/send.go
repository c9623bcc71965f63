package load

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/halitedb/halite/internal/bench/workload"
)

const (
	// patience is how long one request may take, with its retries.
	patience = 2 * time.Minute
	// backoff is Prometheus's default for min_backoff.
	backoff = 30 * time.Millisecond
)

// An Ack is the server's acceptance of one request.
type Ack struct {
	Samples int
	Latency time.Duration // from the first byte sent, retries included
}

// Send sends the spool, its connections going to addrs in turn, and returns once all of it is accepted. A pace other than
// zero is the time over which to spread the requests. Calls of acked do not overlap; telnet, which has no replies, makes none.
func (s *Spool) Send(ctx context.Context, addrs []string, pace time.Duration, acked func(Ack)) error {
	group, ctx := errgroup.WithContext(ctx)
	var mu sync.Mutex
	begin := time.Now()
	for number := range s.shards {
		sh := &s.shards[number]
		if len(sh.requests) == 0 {
			continue
		}
		group.Go(func() error {
			c := connection{addr: addrs[number%len(addrs)], spool: sh.file}
			defer c.close()
			if s.protocol == workload.Telnet {
				return c.stream(ctx, sh.requests)
			}
			gap := pace / time.Duration(len(sh.requests))
			for i, r := range sh.requests {
				// The connections take turns, so that a paced load does not come in bursts.
				due := begin.Add(gap*time.Duration(i) + gap*time.Duration(number)/workload.Shards)
				if err := sleep(ctx, time.Until(due)); err != nil {
					return err
				}
				sent := time.Now()
				if err := c.post(ctx, r); err != nil {
					return err
				}
				ack := Ack{r.samples, time.Since(sent)}
				mu.Lock()
				acked(ack)
				mu.Unlock()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("send the load: %w", err)
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// A connection is dialled on first use, and again after the server has asked to close it.
type connection struct {
	addr    string
	spool   *os.File
	conn    *net.TCPConn
	replies *bufio.Reader
	release func() bool
}

func (c *connection) write(ctx context.Context, r request) error {
	if c.conn == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.addr)
		if err != nil {
			return err
		}
		c.conn, c.replies = conn.(*net.TCPConn), bufio.NewReader(conn)
		c.release = context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := c.spool.Seek(r.offset, io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(c.conn, c.spool, r.size)
	return err
}

func (c *connection) close() {
	if c.conn != nil {
		c.release()
		_ = c.conn.Close()
		c.conn = nil
	}
}

// post sends one request, and sends it again, as Prometheus would, while the server says that it is overloaded.
func (c *connection) post(ctx context.Context, r request) error {
	for deadline := time.Now().Add(patience); ; {
		if err := c.write(ctx, r); err != nil {
			return err
		}
		reply, err := http.ReadResponse(c.replies, nil)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		if err != nil {
			return err
		}
		if reply.Close {
			c.close()
		}
		if reply.StatusCode/100 == 2 {
			return nil
		}
		overloaded := reply.StatusCode == http.StatusServiceUnavailable || reply.StatusCode == http.StatusTooManyRequests
		if !overloaded || time.Now().After(deadline) {
			return fmt.Errorf("the server answered %s: %.300s", reply.Status, body)
		}
		if err := sleep(ctx, backoff); err != nil {
			return err
		}
	}
}

// stream sends telnet lines and closes its half of the connection. A server closes the other half only after it has
// stored what it read.
func (c *connection) stream(ctx context.Context, requests []request) error {
	for _, r := range requests {
		if err := c.write(ctx, r); err != nil {
			return err
		}
	}
	if err := c.conn.CloseWrite(); err != nil {
		return err
	}
	complaints, err := io.ReadAll(c.replies)
	if len(complaints) > 0 {
		return fmt.Errorf("the server answered: %.300s", complaints)
	}
	return err
}
