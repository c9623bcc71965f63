package cluster

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/halitedb/halite/colstore"
)

// Call has a run, which may be the node's own, answer a request, and appends the answer to
// reply. The zero Run gives colstore.ErrNotOwner.
func (n *Node) Call(ctx context.Context, to colstore.Run, method string, request, reply []byte) ([]byte, error) {
	return n.Begin(ctx, to, method, request)(reply)
}

// Await finishes a call, and appends its answer to reply. It must be called, once.
type Await func(reply []byte) ([]byte, error)

// Begin is the first half of [Node.Call], so that one goroutine can have several under way.
// A call of the node's own run does its work when it is awaited.
func (n *Node) Begin(ctx context.Context, to colstore.Run, method string, request []byte) Await {
	if to == n.Run() {
		return func(reply []byte) ([]byte, error) {
			kind, body := n.dispatch(ctx, header{method: method}, request, nil, nil)
			if err := n.outcome(to, kind, body); err != nil {
				return nil, err
			}
			return append(reply, body...), nil
		}
	}
	s, err := n.Stream(ctx, to, method, request)
	return func(reply []byte) ([]byte, error) {
		if err != nil {
			return nil, err
		}
		defer s.Close()
		return s.whole(reply)
	}
}

// Stream is a call whose answer comes in pieces. It is for one goroutine at a time.
type Stream struct {
	node  *Node
	ctx   context.Context
	to    colstore.Run
	link  *outboundLink // nil once the call is over
	piece []byte
	err   error // why it is over; io.EOF if all went well
}

// Stream starts a call of a [StreamHandler], whose errors come from Next. ctx governs all of it.
// It goes through the network even to the node's own run.
func (n *Node) Stream(ctx context.Context, to colstore.Run, method string, request []byte) (*Stream, error) {
	s := &Stream{node: n, ctx: ctx, to: to}
	if err := s.start(method, request); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Stream) start(method string, request []byte) (err error) {
	if err := checkSize(request); err != nil {
		return err
	}
	s.node.counters.calls.Add(1)
	if s.link, err = s.node.acquire(s.ctx, s.to); err != nil {
		s.node.counters.failedCalls.Add(1)
		return err
	}
	return s.send(method, request)
}

func (s *Stream) send(method string, request []byte) error {
	if err := s.link.send(header{kind: frameCall, version: s.node.version(), method: method}, request); err != nil {
		return s.end(false, failedCall(s.ctx, ErrUnreachable, s.to, err))
	}
	s.node.counters.sentBytes.Add(int64(len(request)))
	return nil
}

// receive appends the body of a piece to dst, or that of the reply, which comes with io.EOF.
func (s *Stream) receive(dst []byte) ([]byte, error) {
	h, all, err := s.link.receive(dst)
	if err != nil {
		return nil, s.end(false, failedCall(s.ctx, ErrInterrupted, s.to, err))
	}
	s.node.counters.receivedBytes.Add(int64(h.size))
	s.node.hearOf(h.version)
	if h.kind == framePiece {
		return all, nil
	}
	if err := s.node.outcome(s.to, h.kind, all[len(dst):]); err != nil {
		return nil, s.end(true, err)
	}
	return all, s.end(true, io.EOF)
}

// whole appends all of the answer to dst.
func (s *Stream) whole(dst []byte) (_ []byte, err error) {
	for err == nil {
		dst, err = s.receive(dst)
	}
	if errors.Is(err, io.EOF) {
		return dst, nil
	}
	return nil, err
}

func (s *Stream) end(finished bool, err error) error {
	s.link.release(finished)
	s.link, s.err = nil, err
	if errors.Is(err, ErrUnreachable) || errors.Is(err, ErrInterrupted) {
		s.node.counters.failedCalls.Add(1)
	}
	return err
}

// Next returns a piece, which is valid until the next call, or io.EOF after the last.
func (s *Stream) Next() (_ []byte, err error) {
	if s.link == nil {
		return nil, s.err
	}
	if s.piece, err = s.receive(s.piece[:0]); err != nil {
		return nil, err
	}
	return s.piece, nil
}

// Close must be called. It cancels the handler if that has not finished.
func (s *Stream) Close() {
	if s.link != nil {
		_ = s.end(false, context.Canceled) // for Next
	}
}

// Broadcast calls every other run at once, and returns the answers. It repeats a call, as
// RetryIdempotent does, until the run has answered or is gone. A run that has not started, and
// does not serve the method yet, is left out. To miss no run, it first looks at the storage.
func (n *Node) Broadcast(ctx context.Context, method string, request []byte) (map[colstore.Run][]byte, error) {
	if err := n.store.CatchUp(ctx, 0); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	answers := map[colstore.Run][]byte{}
	err := each(n.others(), func(run colstore.Run) error {
		return n.RetryIdempotent(ctx, func(p *colstore.Placement) error {
			if !isLive(p, run.ID) {
				return nil
			}
			answer, err := n.Call(ctx, run, method, request, nil)
			if errors.Is(err, errEarly) {
				return nil
			} else if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			answers[run] = answer
			return nil
		})
	})
	return answers, err
}

// each calls f for all runs at once, and waits for them.
func each(runs []colstore.Run, f func(colstore.Run) error) error {
	errs := make([]error, len(runs))
	var calls sync.WaitGroup
	for i, run := range runs {
		calls.Go(func() { errs[i] = f(run) })
	}
	calls.Wait()
	return errors.Join(errs...)
}
