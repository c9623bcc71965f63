package cluster

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/httpkit"
)

const (
	maxIdleLinks = 64 // to each peer
	maxIdleTime  = time.Minute
)

var errGone = errors.New("its run has ended")

// peer is another run, and owns the links to and from it.
type peer struct {
	id    uint64
	since uint64 // a version of the manifest that has the run
	// ctx ends when the peer is cut off, which closes all its links.
	ctx   context.Context
	cut   context.CancelFunc
	calls atomic.Int64 // that are waiting for it

	mu   sync.Mutex
	idle []*outboundLink // the last used is last
}

// outboundLink is a link that this node has opened.
type outboundLink struct {
	*link
	peer      *peer
	idleSince time.Time
	// Each stops a context from closing the link.
	leavePeer, leaveCall func() bool
}

func (n *Node) newPeer(id, since uint64) *peer {
	p := &peer{id: id, since: since}
	p.ctx, p.cut = context.WithCancel(n.running)
	return p
}

func (n *Node) peer(id, since uint64) *peer {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.peers[id]
	if p == nil || p.ctx.Err() != nil {
		p = n.newPeer(id, since)
		n.peers[id] = p
	}
	return p
}

// acquire returns a link to a run, for one call. The link closes if ctx ends before its release.
func (n *Node) acquire(ctx context.Context, to colstore.Run) (*outboundLink, error) {
	if to == (colstore.Run{}) {
		return nil, fmt.Errorf("%w: it has no owner yet", colstore.ErrNotOwner)
	}
	placement := n.store.Placement()
	if n.isGone(placement, to.ID) {
		return nil, failedCall(ctx, ErrUnreachable, to, errGone)
	}
	return n.acquireFrom(ctx, n.peer(to.ID, placement.Version), n.Run(), to)
}

func (n *Node) acquireFrom(ctx context.Context, p *peer, from, to colstore.Run) (*outboundLink, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l := p.takeIdle()
	if l == nil {
		var err error
		if l, err = n.dial(ctx, p, from, to); err != nil {
			return nil, failedCall(ctx, ErrUnreachable, to, err)
		}
	}
	p.calls.Add(1)
	l.leaveCall = closeWith(ctx, l.link)
	return l, nil
}

func closeWith(ctx context.Context, conn net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() { conn.Close() })
}

// takeIdle passes over links that the other end has closed, on which a call would end in doubt.
func (p *peer) takeIdle() *outboundLink {
	p.mu.Lock()
	defer p.mu.Unlock()
	for last := len(p.idle) - 1; last >= 0; last-- {
		l := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		if !httpkit.Disconnected(l.socket.Conn) {
			return l
		}
		l.discard()
	}
	return nil
}

// release ends a call. The link is used again if the call was read to its end.
func (l *outboundLink) release(finished bool) {
	p := l.peer
	p.calls.Add(-1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !l.leaveCall() || !finished || len(p.idle) >= maxIdleLinks {
		l.discard()
		return
	}
	l.idleSince = time.Now()
	p.idle = append(p.idle, l)
}

func (l *outboundLink) discard() {
	l.leavePeer()
	l.Close()
}

func (p *peer) closeUnusedLinks() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(l *outboundLink) bool {
		unused := time.Since(l.idleSince) > maxIdleTime
		if unused {
			l.discard()
		}
		return unused
	})
}

// dial opens a link, and has the other end confirm that it is the run that is meant.
func (n *Node) dial(ctx context.Context, p *peer, from, to colstore.Run) (*outboundLink, error) {
	ctx, cancel := context.WithTimeout(ctx, n.options.Lease)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", Address(to))
	if err != nil {
		return nil, err
	}
	l := newLink(conn, tls.Client, n.tls)
	stop := closeWith(ctx, l)
	err = n.greet(l, from, to)
	if !stop() {
		err = errors.New("it accepts connections, but says nothing")
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return &outboundLink{link: l, peer: p, leavePeer: closeWith(p.ctx, l)}, nil
}

func (n *Node) greet(l *link, from, to colstore.Run) error {
	if _, err := l.socket.Write([]byte{Marker}); err != nil {
		return err
	}
	runs := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, from.ID), to.ID)
	if err := l.send(header{kind: frameHello, version: n.version()}, runs); err != nil {
		return err
	}
	h, reason, err := l.receive(nil)
	if err == nil && h.kind != frameReply {
		return errors.New(string(reason))
	}
	return err
}

// allPeers also forgets those that have been cut off.
func (n *Node) allPeers() (peers []*peer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, p := range n.peers {
		if p.ctx.Err() != nil {
			delete(n.peers, id)
		} else {
			peers = append(peers, p)
		}
	}
	return peers
}

// cutGonePeers ends the calls to and from runs that are over, which a paused process never would.
func (n *Node) cutGonePeers(context.Context) error {
	placement := n.store.Placement()
	for _, p := range n.allPeers() {
		if p.since <= placement.Version && n.isGone(placement, p.id) {
			p.cut()
		}
	}
	return nil
}

// cutSilentPeers ends the calls to runs that keep their leases but cannot be reached from here.
func (n *Node) cutSilentPeers(ctx context.Context) error {
	var pings sync.WaitGroup
	for _, p := range n.allPeers() {
		p.closeUnusedLinks()
		if run, known := findRun(n.store.Placement(), p.id); known && p.calls.Load() > 0 {
			pings.Go(func() {
				limited, cancel := context.WithTimeout(ctx, n.options.Lease)
				defer cancel()
				if _, err := n.Call(limited, run, methodPing, nil, nil); err != nil && ctx.Err() == nil {
					p.cut()
				}
			})
		}
	}
	pings.Wait()
	return nil
}
