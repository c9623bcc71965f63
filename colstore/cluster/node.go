package cluster

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/internal/wake"
)

// joinTimeout bounds each wait of a joining node for the coordinator.
const joinTimeout = 15 * time.Second

// The cluster's own methods.
const (
	methodPing     = "cluster.ping"
	methodCatchUp  = "cluster.catch-up"
	methodListed   = "cluster.listed"
	methodProbe    = "cluster.probe"
	methodReport   = "cluster.report"
	methodHandOver = "cluster.hand-over"
	methodStore    = "cluster.store"
)

// Why a run ends, besides ErrLeaseLost and ErrOtherCoordinator.
var (
	errLeft   = errors.New("the node has left the cluster")
	errCutOff = errors.New("the node cannot reach the storage, though other nodes can")
	errFenced = errors.New("the other nodes took this one for dead")
)

// Node is one run of a member of a cluster. It is safe for concurrent use.
type Node struct {
	options Options
	logger  *slog.Logger
	id      string // of the cluster
	name    string // of the run
	tls     *tls.Config
	store   *colstore.Store // set before opened
	opened  atomic.Bool
	state   atomic.Value // a State

	membership
	follower
	meter    meter
	counters counters

	methods, sentinels sync.Map     // by name, and by text
	serving            atomic.Int64 // calls
	closing            atomic.Bool  // no more calls are taken

	mu    sync.Mutex
	peers map[uint64]*peer
	hooks []ReleaseHook

	handOverMu sync.Mutex

	// running ends with the run, and takes all links with it. The duties stop earlier, with working.
	running, working           context.Context
	end                        context.CancelCauseFunc
	stopWorking                context.CancelFunc
	connections, heart, duties sync.WaitGroup
	masteringDue               wake.Signal
	closeOnce                  sync.Once
}

// Join registers a new run and opens its store. Connections must be passed to
// [Node.ServeConn] from then on, since changes of schema wait for every run.
func Join(ctx context.Context, options Options) (*Node, error) {
	n, err := newNode(options.withDefaults())
	if err != nil {
		return nil, err
	}
	if err := n.enrol(ctx); err != nil {
		n.shutDown(true)
		return nil, fmt.Errorf("register the node: %w", err)
	}
	if err := n.openStore(ctx); err != nil {
		if n.store != nil {
			err = errors.Join(err, n.store.Close())
		}
		n.shutDown(true)
		return nil, err
	}
	n.startDuties()
	n.logger.Info("joined the cluster", "cluster", n.id, "run", n.Run().ID, "address", options.Address)
	return n, nil
}

func newNode(options Options) (*Node, error) {
	if options.Store.Storage == nil || options.Seal == nil || options.Coordinator == nil {
		return nil, fmt.Errorf("%w: a node needs a storage, a Seal and a coordinator", colstore.ErrInvalid)
	}
	if _, _, err := net.SplitHostPort(options.Address); err != nil {
		return nil, fmt.Errorf("%w: the node's address: %w", colstore.ErrInvalid, err)
	}
	identity, err := loadIdentity(options.Store.Storage)
	if err != nil {
		return nil, err
	}
	n := &Node{
		options: options, logger: options.Store.Logger, id: identity.ID, name: options.Address + "#" + rand.Text()[:12],
		peers: map[uint64]*peer{}, follower: follower{followDue: wake.New()}, masteringDue: wake.New(),
	}
	if n.tls, err = identity.tlsConfig(); err != nil {
		return nil, err
	}
	n.running, n.end = context.WithCancelCause(context.Background())
	n.working, n.stopWorking = context.WithCancel(n.running)
	n.state.Store(Starting)
	n.CarryErrors(carriedErrors...)

	nothing := func(context.Context, []byte, []byte) ([]byte, error) { return nil, nil }
	n.register(methodPing, method{own: true, quick: true, whole: nothing})
	n.register(methodListed, method{own: true, quick: true, whole: n.serveListed})
	n.register(methodProbe, method{own: true, quick: true, whole: n.serveProbe})
	n.register(methodReport, method{own: true, quick: true, whole: n.serveReport})
	n.register(methodCatchUp, method{own: true, whole: nothing})
	n.register(methodHandOver, method{whole: n.serveHandOver})
	n.register(methodStore, method{own: true, whole: func(ctx context.Context, request, _ []byte) ([]byte, error) {
		return n.store.Answer(ctx, request)
	}})
	return n, nil
}

func (n *Node) openStore(ctx context.Context) (err error) {
	options := n.options.Store
	options.Sharing = &colstore.Sharing{
		Name: n.name, Seal: n.options.Seal, Alive: n.Alive,
		Edited: func(uint64) { n.masteringDue.Raise() },
		Ask: func(ctx context.Context, to colstore.Run, request []byte) ([]byte, error) {
			if !n.opened.Load() {
				return nil, errEarly
			}
			return n.Call(ctx, to, methodStore, request, nil)
		},
	}
	if n.store, err = colstore.Open(options); err != nil {
		return err
	}
	n.opened.Store(true)
	n.beatDue.Raise()
	limited, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	if err := n.await(limited, func() bool { return n.roll.Load().version > 0 }); err != nil {
		return fmt.Errorf("list the nodes: %w", err)
	}
	return n.checkCoordinator(ctx)
}

// Store returns the node's store, which the node closes.
func (n *Node) Store() *colstore.Store { return n.store }

// Run returns the node's run.
func (n *Node) Run() colstore.Run { return n.store.Run() }

// Address returns the address of a run's node.
func Address(run colstore.Run) string {
	address, _, _ := strings.Cut(run.Name, "#")
	return address
}

// Start tells the master that the node may be given regions. Call it once the handlers are
// registered, and before reading any table: until some node has started, none may be served.
func (n *Node) Start() {
	n.state.CompareAndSwap(Starting, Serving)
	n.masteringDue.Raise()
}

// Done is closed when the run is over: its lease is gone, it was fenced, or it has left.
// Leave must still be called.
func (n *Node) Done() <-chan struct{} { return n.running.Done() }

// Err says why Done is closed.
func (n *Node) Err() error { return context.Cause(n.running) }

// fail ends the run against its will.
func (n *Node) fail(cause error) {
	if n.Err() == nil {
		n.logger.Warn("the node's run is over", "reason", cause)
	}
	n.end(cause)
}

// Leave drains the node, closes its store and ends the run. What no other node could take
// is left flushed and without an owner. The node is closed even if Leave fails.
func (n *Node) Leave(ctx context.Context) (err error) {
	n.closeOnce.Do(func() {
		if err := n.Drain(ctx); err != nil && n.Err() == nil {
			n.logger.Warn("cannot hand all regions over, so the master will assign them", "error", err)
		}
		n.closing.Store(true)
		grace, cancel := context.WithTimeout(ctx, n.options.Lease/2)
		defer cancel()
		_ = n.await(grace, func() bool { return n.serving.Load() == 0 }) // slower calls are interrupted
		n.stopWorking()
		n.duties.Wait()
		select {
		case <-n.store.Fenced():
			n.store.Abandon()
		default:
			err = n.store.Close()
		}
		n.shutDown(true)
	})
	return err
}

// Abandon closes the node as a crash would, and leaves its run to be recovered.
func (n *Node) Abandon() {
	n.closeOnce.Do(func() {
		n.end(errLeft)
		n.store.Abandon()
		n.shutDown(false)
	})
}

func (n *Node) shutDown(revoke bool) {
	n.mu.Lock() // against addConnection
	n.end(errLeft)
	n.mu.Unlock()
	n.duties.Wait()
	n.heart.Wait()
	n.connections.Wait()
	if revoke && n.lease != nil && !errors.Is(n.Err(), errCutOff) { // a resignation must stay to be seen
		ctx, cancel := context.WithTimeout(context.Background(), n.options.Lease/4)
		defer cancel()
		_ = n.lease.Revoke(ctx) // else it runs out
	}
}
