package thrift

import (
	"context"
	"net"
	"time"

	"github.com/halitedb/halite/httpkit"
)

const (
	// A request up to smallRequest takes nothing from the budget. An unframed one, whose
	// size is not known ahead, reserves for usualRequest and only then for the largest.
	smallRequest, usualRequest = 64 << 10, 2 << 20
	// expansion is the memory that a request takes for each of its bytes.
	expansion = 8
	// reservedReadTimeout is the time to send what memory was reserved for.
	reservedReadTimeout = 30 * time.Second
)

// allowance is the memory that one connection's request has of the server's budget.
type allowance struct {
	ctx    context.Context
	budget *httpkit.Budget
	conn   net.Conn

	// refusal, if set, is why the caller is not let in, and so can send only a small request.
	refusal error
	frame   int // the request's size, or 0 if it has no frame
	read    int
	covered int // bytes that the lease is for
	lease   httpkit.Lease
}

// take accounts for n more bytes of the request, and may wait for memory.
func (a *allowance) take(n int) error {
	if a.read += n; a.read <= max(a.covered, smallRequest) {
		return nil
	}
	switch {
	case a.refusal != nil || a.budget == nil:
		return a.refusal
	case a.frame > 0:
		a.covered = a.frame
	case a.read <= usualRequest:
		a.covered = usualRequest
	default:
		a.covered = maxRequestSize
	}
	a.lease.Release() // no one may wait while holding a lease
	ctx, cancel := context.WithTimeout(a.ctx, httpkit.MaxWait)
	defer cancel()
	var err error
	if a.lease, err = a.budget.Reserve(ctx, expansion*a.covered); err != nil {
		return httpkit.ErrBusy
	}
	return a.conn.SetReadDeadline(time.Now().Add(reservedReadTimeout))
}

// release ends the request.
func (a *allowance) release() {
	a.lease.Release()
	a.frame, a.read, a.covered = 0, 0, 0
}
