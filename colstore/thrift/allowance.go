package thrift

import (
	"context"
	"net"
	"time"

	"github.com/halitedb/halite/httpkit"
)

const (
	// A request up to smallRequest takes nothing from the budget. An unframed one, whose
	// size is not known ahead, reserves for usualRequest and doubles that as it arrives.
	smallRequest, usualRequest = 64 << 10, 2 << 20
	// expansion is the memory that a request takes for each of its bytes.
	expansion = 8
	// doublingWait is short, since requests that hold a lease could wait for each other.
	doublingWait = 100 * time.Millisecond
	// reservedReadTimeout is the time to send what memory was reserved for.
	reservedReadTimeout = 30 * time.Second
)

// allowance is the memory that one connection's request and reply have of the server's budget.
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
	reply   *httpkit.Answer // nil unless the call reads cells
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
		return a.await(a.frame)
	case a.read <= usualRequest:
		return a.await(usualRequest)
	case a.cover(min(2*a.read, maxRequestSize), doublingWait):
		return nil
	}
	// What has been read is unaccounted for during a wait, so this one must be the last.
	return a.await(maxRequestSize)
}

// await gives up the lease, and waits its turn for one that covers size bytes.
func (a *allowance) await(size int) error {
	a.lease.Release()
	if !a.cover(size, httpkit.MaxWait) {
		return httpkit.ErrBusy
	}
	return a.conn.SetReadDeadline(time.Now().Add(reservedReadTimeout))
}

// cover swaps the lease for one that covers size bytes, if it gets that in time.
func (a *allowance) cover(size int, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(a.ctx, patience)
	defer cancel()
	lease, err := a.budget.Reserve(ctx, expansion*size)
	if err != nil {
		return false
	}
	a.lease.Release()
	a.lease, a.covered = lease, size
	return true
}

// ofReply returns the memory for the cells of the reply.
func (a *allowance) ofReply() *httpkit.Answer {
	if a.reply == nil {
		a.reply = a.budget.NewAnswer()
	}
	return a.reply
}

// send keeps only what the reply's size bytes take, since a slow client can hold that.
func (a *allowance) send(size int) {
	if a.lease.Release(); a.reply != nil {
		a.reply.Send(a.conn, size)
	}
}

// release ends the call.
func (a *allowance) release() {
	if a.lease.Release(); a.reply != nil {
		a.reply.Close()
	}
	a.frame, a.read, a.covered, a.reply = 0, 0, 0, nil
}
