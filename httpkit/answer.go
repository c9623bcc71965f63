package httpkit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/valyala/fasthttp"
)

// ErrAnswerTooLarge means that an answer cannot be given more room.
var ErrAnswerTooLarge = errors.New("the answer is too large")

const (
	// An answer's size is counted in the cells that it is made from. Gathering, copying
	// and encoding them takes answerExpansion times that.
	answerExpansion = 3
	// Answers up to smallAnswer have a lane of their own. While that is plentiful, each
	// starts with so much room.
	smallAnswer = 1 << 20
	// The largest answer follows the budget within these bounds. The lower holds any one cell.
	lowestAnswerLimit, highestAnswerLimit = 32 << 20, 256 << 20

	// A client has sendTime, and a second for each MiB, to take an answer that holds memory.
	sendTime = 30 * time.Second
)

// An Answer is the memory of one answer that is built whole before it is sent.
type Answer struct {
	budget *Budget
	room   int
	lease  Lease
	cutOff *time.Timer
}

// NewAnswer returns an Answer with some room. It must be closed.
func (b *Budget) NewAnswer() *Answer {
	a := &Answer{budget: b, room: highestAnswerLimit}
	if b != nil {
		const size = answerExpansion * smallAnswer
		if a.room, a.lease.lane = allowance, &b.smallAnswers; a.lease.isPlentiful(size) && a.lease.Grow(size) {
			a.room = smallAnswer
		}
	}
	return a
}

// Room returns the size that the answer may have now.
func (a *Answer) Room() int { return a.room }

// Limit returns the most room that it can get.
func (a *Answer) Limit() int {
	if a.budget == nil {
		return highestAnswerLimit
	}
	return a.budget.answerLimit
}

// Grow waits its turn for more room, for a caller that has dropped what it had gathered.
// It fails with ErrAnswerTooLarge, ErrBusy or ctx's error.
func (a *Answer) Grow(ctx context.Context) error {
	room := 4 * a.room
	if a.room < a.Limit() {
		a.lease.Release()
		a.room = allowance
	}
	err := a.Extend(ctx, room, MaxWait)
	if errors.Is(err, ErrBusy) {
		a.budget.refused.Add(1)
	}
	return err
}

// Extend is Grow, to the room asked for or to the limit, for a caller that keeps what it has
// gathered. Such callers can wait for each other, so they should have little patience.
func (a *Answer) Extend(ctx context.Context, room int, patience time.Duration) error {
	if a.room == a.Limit() {
		return fmt.Errorf("%w: the limit is %d MiB", ErrAnswerTooLarge, a.room>>20)
	}
	room = min(room, a.Limit())
	lane, held := &a.budget.largeAnswers, 0
	if room <= smallAnswer {
		lane = &a.budget.smallAnswers
	}
	if lane == a.lease.lane {
		held = int(a.lease.size)
	}
	waiting, cancel := context.WithTimeoutCause(ctx, min(patience, a.budget.maxWait), ErrBusy)
	defer cancel()
	more, err := lane.wait(waiting, answerExpansion*room-held)
	if err != nil {
		return context.Cause(waiting)
	}
	if held == 0 {
		a.lease.Release()
	}
	a.lease, a.room = Lease{lane, int64(held) + more.size}, room
	return nil
}

// Send keeps only the memory of the size bytes that now go to conn, and closes conn if
// its client holds on to that for too long.
func (a *Answer) Send(conn io.Closer, size int) {
	if size <= answerExpansion*allowance {
		a.lease.Release()
	} else if a.budget != nil {
		a.lease.shrink(size)
		a.cutOff = time.AfterFunc(a.budget.sendTime+time.Duration(size>>20)*time.Second, func() { conn.Close() })
	}
}

// Close gives the memory back. fasthttp calls it on a request's user values, once the
// answer has been sent.
func (a *Answer) Close() error {
	if a.cutOff != nil {
		a.cutOff.Stop()
	}
	a.lease.Release()
	return nil
}

type answerKey struct{}

// AnswerOf returns the Answer of a request that has a body. It closes by itself.
func AnswerOf(rc *fasthttp.RequestCtx) *Answer {
	var budget *Budget
	if in, ok := rc.UserValue(intakeKey{}).(*intake); ok {
		budget = in.budget
	}
	a := budget.NewAnswer()
	rc.SetUserValue(answerKey{}, a)
	return a
}
