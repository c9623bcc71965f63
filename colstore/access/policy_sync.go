package access

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

const (
	// pollInterval is how often a policy is read while it is shared or in doubt. A poll
	// finds the change of a node that died before it could announce it.
	pollInterval = 2 * time.Second
	// maxAge is how long a shared policy stays in force without being read. It outlasts
	// the recovery of the node that held the table.
	maxAge = 20 * time.Second
)

var errTooOld = fmt.Errorf("they were last read %v ago", maxAge)

// Peers are the other nodes that hold a copy of a policy.
type Peers interface {
	// Exclusive runs f while no other node is in Exclusive.
	Exclusive(ctx context.Context, f func(context.Context) error) error
	// Announce returns once every other node that still serves has run its listener.
	Announce(ctx context.Context) error
	// Listen sets this node's listener.
	Listen(heard func())
	// Alive fails while the others may have stopped waiting for this node. It is quick.
	Alive() error
	// Persist repeats f, for some seconds, while it fails with colstore.ErrUnavailable.
	Persist(f func() error) error
}

// Current fails, with colstore.ErrUnavailable, while the policy may lack a change that
// could not be read. Nobody has any right meanwhile.
func (p *Policy) Current() error { return p.state.Load().doubt }

// Reachable fails, with colstore.ErrUnavailable, while a change may not be announced to
// this node. A caller who needs a right must be refused meanwhile.
func (p *Policy) Reachable() error {
	if p.peers == nil {
		return nil
	}
	return p.peers.Alive()
}

// Persist repeats a check while it fails for an outage of the cluster, as long as a write
// would wait for it.
func (p *Policy) Persist(check func() error) error {
	if p.peers == nil {
		return check()
	}
	return p.peers.Persist(check)
}

// Include has reload called now and with each reload of the policy, so that what it
// reads is kept in force in the same way. Calls never overlap.
func (p *Policy) Include(ctx context.Context, reload func(context.Context) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := reload(ctx); err != nil {
		return err
	}
	p.included = append(p.included, reload)
	return nil
}

// Exclusively runs f on the newest policy, while no other call of it runs on any node.
func (p *Policy) Exclusively(ctx context.Context, f func(context.Context) error) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	onNewest := func(ctx context.Context) error {
		if err := p.Reload(ctx); err != nil {
			return err
		}
		return f(ctx)
	}
	if p.peers == nil {
		return onNewest(ctx)
	}
	return p.peers.Exclusive(ctx, onNewest)
}

// Publish puts a change to a table in force on every node, even if the caller has left.
// A single node also flushes it: colstore.Repair gives up a damaged log, and would bring
// back what was revoked there. A cluster's files are never repaired.
func (p *Policy) Publish(ctx context.Context, table string) error {
	ctx = context.WithoutCancel(ctx)
	err := p.takeUpChange()
	if p.peers == nil {
		return errors.Join(err, p.tables.Do(ctx, table, service.Flush))
	}
	if unheard := p.peers.Announce(ctx); unheard != nil {
		err = errors.Join(err, fmt.Errorf("%w: a node has not confirmed the change, and may take %v to obey it: %s", colstore.ErrInDoubt, maxAge, unheard.Error()))
	}
	return err
}

// takeUpChange reloads a policy that is known to be outdated, or else puts it in doubt.
func (p *Policy) takeUpChange() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.reload(p.life)
	if err != nil {
		p.putInDoubt(p.state.Load(), err)
		p.poller.Reset(pollInterval)
	}
	return err
}

// putInDoubt does nothing if a newer state has replaced s.
func (p *Policy) putInDoubt(s *state, cause error) {
	doubted := *s
	doubted.doubt = fmt.Errorf("%w: this node cannot tell who may do what: %s", colstore.ErrUnavailable, cause.Error())
	p.state.CompareAndSwap(s, &doubted)
}

// Reload takes up what others have changed.
func (p *Policy) Reload(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reload(ctx)
}

func (p *Policy) reload(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxAge)
	defer cancel()
	s := &state{users: map[string]*holding{}, groups: map[string]*holding{}, heirs: map[orphan]string{}}
	if err := s.read(ctx, p.tables); err != nil && !errors.Is(err, colstore.ErrNoTable) {
		return fmt.Errorf("reading the grants in %s: %w", TableName, err)
	}
	for _, reload := range p.included {
		if err := reload(ctx); err != nil {
			return err
		}
	}
	p.state.Store(s)
	if p.peers != nil && p.life.Err() == nil {
		p.expiry.Stop()
		p.expiry = time.AfterFunc(maxAge, func() { p.putInDoubt(s, errTooOld) })
		p.poller.Reset(pollInterval)
	}
	return nil
}

func (p *Policy) poll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return
	}
	if err := p.reload(p.life); err != nil && !errors.Is(err, colstore.ErrClosed) {
		p.poller.Reset(pollInterval)
	}
	if p.Reachable() != nil { // age counts from its return, so that it serves again at once
		p.expiry.Reset(maxAge)
	}
}

// Close stops the polling, and waits for a reload that is under way.
func (p *Policy) Close() {
	p.end()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.poller.Stop()
	p.expiry.Stop()
}

// stoppedTimer returns a timer that calls f only after a Reset.
func stoppedTimer(f func()) *time.Timer {
	t := time.AfterFunc(time.Hour, f)
	t.Stop()
	return t
}
