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
	// usualAnswer is the room that an answer starts with while memory is plentiful.
	usualAnswer = 1 << 20
	// The largest answer follows the budget within these bounds. The lower holds any one cell.
	lowestAnswerLimit, highestAnswerLimit = 32 << 20, 256 << 20

	// A client has sendTime, and a second for each MiB, to take an answer that holds memory.
	sendTime = 30 * time.Second
)

// An Answer is the memory of one answer that is built whole before it is sent. It grows
// while that needs no waiting, and then queues for the room of the largest answer.
// Whoever has that waits for nothing more, so there is no deadlock.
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
		a.room, a.lease.lane = allowance, &b.answers
		if a.lease.isPlentiful(answerExpansion * usualAnswer) {
			a.cover(usualAnswer)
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

// Grow makes more room. It fails with ErrAnswerTooLarge, ErrBusy or ctx's error.
func (a *Answer) Grow(ctx context.Context) error {
	limit := a.Limit()
	if a.room == limit {
		return fmt.Errorf("%w: the limit is %d MiB", ErrAnswerTooLarge, limit>>20)
	}
	if a.cover(min(8*a.room, limit)) {
		return nil
	}
	waiting, cancel := context.WithTimeoutCause(ctx, a.budget.maxWait, ErrBusy)
	defer cancel()
	lease, err := a.budget.largestAnswers.wait(waiting, answerExpansion*limit)
	if err != nil {
		if err = context.Cause(waiting); errors.Is(err, ErrBusy) {
			a.budget.refused.Add(1)
		}
		return err
	}
	a.lease.Release()
	a.lease, a.room = lease, limit
	return nil
}

func (a *Answer) cover(room int) bool {
	ok := a.lease.Grow(answerExpansion * room)
	if ok {
		a.room = room
	}
	return ok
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
