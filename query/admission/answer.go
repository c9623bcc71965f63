package admission

import (
	"bufio"
	"io"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// smallAnswer is the most bytes that are not worth counting.
const smallAnswer = 64 << 10

// Respond is [httpkit.Respond] and then [Sending].
func Respond(rc *fasthttp.RequestCtx, contentType string, size int, write func(*bufio.Writer) error) {
	httpkit.Respond(rc, contentType, size, write)
	Sending(rc, size)
}

// Sending tells the gate that an attempt has succeeded, with an answer of about
// size bytes. What the attempt spent then stays counted until the answer is sent.
func Sending(rc *fasthttp.RequestCtx, size int) {
	if size > smallAnswer || rc.Response.IsBodyStream() {
		rc.SetUserValue(answerKey{}, &answer{size: int64(size)})
	}
}

type answerKey struct{}

// answerOf returns nil unless Sending found one worth counting. rc may be nil.
func answerOf(rc *fasthttp.RequestCtx) (a *answer) {
	if rc != nil {
		a, _ = rc.UserValue(answerKey{}).(*answer)
	}
	return a
}

// An answer is closed by fasthttp, as a user value, when its request is over.
type answer struct {
	size int64

	mu      sync.Mutex
	release func() // nil unless kept
	timer   *time.Timer
}

// keep trades the answer's place for room among those being sent, where a slow
// client is in nobody's way. If there is no room, it keeps the place on sufferance.
func (a *answer) keep(g *Gate, l *lane, spent int64, conn io.Closer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if held := spent + a.size; g.sending.TryAcquire(held) {
		l.leave()
		a.release = func() { g.sending.Release(held) }
		return
	}
	a.release = l.leave
	a.timer = time.AfterFunc(g.patience, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		switch {
		case a.release == nil:
		case l.waiting.Load() > 0:
			_ = conn.Close() // the write that fails next ends the request
		default:
			a.timer.Reset(g.patience / 20)
		}
	})
}

func (a *answer) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.timer.Stop()
	}
	if a.release != nil {
		a.release()
		a.release = nil
	}
	return nil
}
