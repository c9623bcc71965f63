// Package load sends a workload's samples to a server at next to no cost of its own.
//
// Every byte is written to a spool before any clock starts, and goes from the page cache to the socket by sendfile.
// Each server is sent the same spool.
package load

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/halitedb/halite/internal/bench/workload"
)

// A Spool holds a dataset as it goes on the wire, in a file for each connection.
type Spool struct {
	workload.Tally
	protocol workload.Protocol
	shards   [workload.Shards]shard
}

type shard struct {
	file     *os.File
	requests []request
	tally    workload.Tally
}

type request struct {
	offset, size int64
	samples      int
}

// requestHeads lack only the length of the body.
var requestHeads = map[workload.Protocol]string{
	workload.RemoteWrite: "POST /api/v1/write HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: halite-bench\r\n" +
		"Content-Type: application/x-protobuf\r\nContent-Encoding: snappy\r\nX-Prometheus-Remote-Write-Version: 0.1.0\r\n",
	workload.Put: "POST /api/put HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: halite-bench\r\n" +
		"Content-Type: application/json\r\n",
}

// NewSpool encodes data into files in dir. They have no names, so they last no longer than the process.
func NewSpool(ctx context.Context, dir string, data workload.Dataset, p workload.Protocol) (*Spool, error) {
	s := &Spool{protocol: p}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range s.shards {
		group.Go(func() error { return s.shards[i].write(ctx, dir, data, i, p) })
	}
	if err := group.Wait(); err != nil {
		return nil, errors.Join(fmt.Errorf("spool the load: %w", err), s.Close())
	}
	for i := range s.shards {
		s.Add(&s.shards[i].tally)
	}
	return s, nil
}

func (sh *shard) write(ctx context.Context, dir string, data workload.Dataset, number int, p workload.Protocol) (err error) {
	if sh.file, err = os.CreateTemp(dir, "spool"); err != nil {
		return err
	}
	if err := os.Remove(sh.file.Name()); err != nil {
		return err
	}
	w := bufio.NewWriterSize(sh.file, 1<<20)
	var offset int64
	for batch := range data.Batches(number, p, &sh.tally) {
		var head []byte
		if p != workload.Telnet {
			head = fmt.Appendf(nil, "%sContent-Length: %d\r\n\r\n", requestHeads[p], len(batch.Body))
		}
		_, _ = w.Write(head) // a failure sticks, and shows in the next write
		if _, err := w.Write(batch.Body); err != nil {
			return err
		}
		size := int64(len(head) + len(batch.Body))
		sh.requests = append(sh.requests, request{offset, size, batch.Samples})
		offset += size
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	// Written back later, these pages would slow the syncs of whichever server runs first.
	return sh.file.Sync()
}

// Close frees the files.
func (s *Spool) Close() error {
	var errs []error
	for i := range s.shards {
		if f := s.shards[i].file; f != nil {
			errs = append(errs, f.Close())
		}
	}
	return errors.Join(errs...)
}
