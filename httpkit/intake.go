package httpkit

import (
	"errors"
	"io"
	"math/bits"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// allowance is the memory that a request may take without asking, for its body and
	// again for its work. The limit on connections bounds the sum.
	allowance = 16 << 10
	// Beyond that, unless memory is plentiful, a body is given it as it arrives:
	// firstStep, and then double each time.
	firstStep = 128 << 10
	smallBody = 1 << 20

	// discardTime is how long a refused body is read, so that the answer is not lost in a reset.
	discardTime = 5 * time.Second
)

// smallBuffers has a pool for each power of two up to smallBody.
var smallBuffers [21]sync.Pool

// An intake is the memory that one request holds.
type intake struct {
	budget     *Budget
	rc         *fasthttp.RequestCtx
	buffer     *[]byte
	body, work Lease
	busy       bool // Reserve has failed
}

type intakeKey struct{}

// Wrap returns a handler, for [NewHeaderServer], that reads the request's body
// and then calls next. If there is no memory for the body, or next's call of [Reserve]
// or [Body] finds none, the answer is 503.
func (b *Budget) Wrap(next Handler) Handler {
	return func(rc *fasthttp.RequestCtx) {
		stream, declared := rc.RequestBodyStream(), rc.Request.Header.ContentLength()
		if stream == nil || declared == 0 {
			_ = rc.Request.CloseBodyStream() // there is nothing to close
			next(rc)
			return
		}
		in := &intake{budget: b, rc: rc}
		rc.SetUserValue(intakeKey{}, in)
		// A client that is slow to take its answer must not hold the budget.
		defer in.work.Release()
		defer in.body.Release()

		err := in.read(stream, declared)
		if err == nil {
			rc.Request.SetBodyRaw(*in.buffer)
			if next(rc); !in.busy {
				return
			}
			err = ErrBusy
		}
		if !errors.Is(err, ErrBusy) {
			refuseUnreadable(rc, err)
			rc.SetConnectionClose()
			return
		}
		b.refused.Add(1)
		rc.Error(err.Error()+"\n", fasthttp.StatusServiceUnavailable)
		rc.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
		if !in.busy {
			in.body.Release()
			_ = in.Close()
			_ = rc.Conn().SetReadDeadline(time.Now().Add(discardTime))
			_, _ = io.CopyN(io.Discard, stream, MaxBodySize) // the connection is closed in any case
			rc.SetConnectionClose()
		}
	}
}

// read fills the buffer with a body of the declared size, which is negative if unknown.
func (in *intake) read(stream io.Reader, declared int) error {
	for in.resize(allowance); ; {
		err := in.fill(stream)
		switch size := len(*in.buffer); {
		case size > MaxBodySize:
			return fasthttp.ErrBodyTooLarge
		case errors.Is(err, io.EOF) && size < declared:
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if err := in.grow(declared); err != nil {
			return err
		}
	}
}

// fill reads until the buffer is full, or there is an error or io.EOF.
func (in *intake) fill(stream io.Reader) (err error) {
	body, watched := *in.buffer, in.body.size > 0
	for step := 0; len(body) < cap(body) && err == nil; {
		if watched && len(body) >= step {
			in.budget.senders.advance(in.rc.Conn())
			step = len(body) + cap(body)/sendSteps
		}
		var n int
		n, err = stream.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
	}
	*in.buffer = body
	if watched {
		if in.budget.senders.remove(in.rc.Conn()); errors.Is(err, os.ErrDeadlineExceeded) {
			return ErrBusy
		}
	}
	return err
}

// grow makes room for more of the body.
func (in *intake) grow(declared int) error {
	most := declared
	if declared < 0 {
		most = MaxBodySize + 1 // the byte that shows it to be too large
	}
	if b := in.budget; b != nil && in.body.lane == nil {
		if in.body.lane = &b.largeBodies; most <= smallBody {
			in.body.lane = &b.smallBodies
		}
	}
	size := min(max(2*cap(*in.buffer), firstStep), most)
	if declared > 0 && in.body.isPlentiful(declared) {
		size = declared // which spares the copying
	}
	if size <= smallBody {
		size = 1 << bits.Len(uint(size-1))
	}
	if b := in.budget; b != nil && in.body.lane != &b.wholeBodies && !in.body.Grow(size) {
		if err := in.awaitBody(size, max(size, most)); err != nil {
			return err
		}
	}
	in.resize(size)
	return nil
}

// awaitBody queues for the memory of a whole body. Meanwhile it cuts off slow senders,
// and leaves the queue if that lets the lease grow to its next step.
func (in *intake) awaitBody(step, whole int) error {
	b := in.budget
	ctx, cancel := ContextWithTimeout(in.rc, b.maxWait)
	grown := make(chan bool)
	go func() {
		for {
			select {
			case <-ctx.Done():
				grown <- false
				return
			case <-time.After(b.senders.sweepInterval()):
			}
			if in.body.Grow(step) {
				cancel()
				grown <- true
				return
			}
			b.senders.cutOffSlow()
		}
	}()
	lease, err := b.wholeBodies.wait(ctx, whole)
	cancel()
	if !<-grown && err != nil {
		return ErrBusy
	}
	if err == nil {
		in.body.Release()
		in.body = lease
	}
	return nil
}

// resize moves the body to a buffer of this size, which is a power of two if it is small.
func (in *intake) resize(size int) {
	var next *[]byte
	if size <= smallBody {
		next, _ = smallBuffers[bits.Len(uint(size-1))].Get().(*[]byte)
	}
	if next == nil {
		next = new(make([]byte, 0, size))
	}
	if *next = (*next)[:0]; in.buffer != nil {
		*next = append(*next, *in.buffer...)
	}
	_ = in.Close()
	in.buffer = next
}

// Close recycles the buffer. fasthttp calls it once the answer has been sent.
func (in *intake) Close() error {
	if in.buffer != nil && cap(*in.buffer) <= smallBody {
		smallBuffers[bits.Len(uint(cap(*in.buffer)-1))].Put(in.buffer)
	}
	in.buffer = nil
	return nil
}

// Reserve waits until the request may take size bytes for the work on its body, in place
// of what it reserved before. They are given back when the handler returns. After
// ErrBusy, its only error, the handler must return, and its answer is replaced.
func Reserve(rc *fasthttp.RequestCtx, size int) error {
	in, _ := rc.UserValue(intakeKey{}).(*intake)
	if in == nil || in.budget == nil {
		return nil
	}
	in.work.Release()
	if in.work.lane = in.budget.workLane(size); size <= allowance || in.work.Grow(size) {
		return nil
	}
	ctx, cancel := ContextWithTimeout(rc, in.budget.maxWait)
	defer cancel()
	var err error
	if in.work, err = in.budget.Reserve(ctx, size); err != nil {
		in.busy = true
		return ErrBusy
	}
	return nil
}

// Detach takes over what the request has reserved, for work that outlasts its handler.
func Detach(rc *fasthttp.RequestCtx) (work Lease) {
	if in, ok := rc.UserValue(intakeKey{}).(*intake); ok {
		work, in.work = in.work, Lease{}
	}
	return work
}
