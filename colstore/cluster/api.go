package cluster

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/httpkit"
)

// Marker is the first byte of a connection from another node. It starts no text and no TLS record.
const Marker = 0xC1

// MaxMessageSize bounds a request, a reply, and each piece of a stream.
const MaxMessageSize = colstore.MaxBatchSize + 1<<20

// Failures of a call. Both are also colstore.ErrUnavailable.
var (
	// ErrUnreachable means that the call was surely not carried out.
	ErrUnreachable = errors.New("a node cannot be reached")
	// ErrInterrupted means that the call may or may not have been carried out.
	ErrInterrupted = errors.New("a node did not answer")
)

// Node is one run of a member of a cluster. It is safe for concurrent use.
type Node struct{ store *colstore.Store }

// Join registers a new run and opens its store. Connections must be passed to
// [Node.ServeConn] from then on, since changes of schema wait for every run.
func Join(ctx context.Context, options Options) (*Node, error) { return nil, ErrUnreachable }

// Store returns the node's store, which the node closes.
func (n *Node) Store() *colstore.Store { return n.store }

// Run returns the node's run.
func (n *Node) Run() colstore.Run { return n.store.Run() }

// Address returns the address of a run's node.
func Address(run colstore.Run) string { return "" }

// Start tells the master that the node may be given regions. Call it once the handlers are
// registered, and before reading any table: until some node has started, none may be served.
func (n *Node) Start() {}

// Alive fails with colstore.ErrUnavailable while the node cannot be sure of its lease. It is quick.
func (n *Node) Alive() error { return nil }

// Done is closed when the run is over: its lease is gone, it was fenced, or it has left.
// Leave must still be called.
func (n *Node) Done() <-chan struct{} { return nil }

// Err says why Done is closed.
func (n *Node) Err() error { return nil }

// Drain hands the node's regions to the others, if there are any, and takes no more.
// The node goes on making and answering calls.
func (n *Node) Drain(ctx context.Context) error { return nil }

// Leave drains the node, closes its store and ends the run. What no other node could take
// is left flushed and without an owner. The node is closed even if Leave fails.
func (n *Node) Leave(ctx context.Context) error { return nil }

// Abandon closes the node as a crash would, and leaves its run to be recovered.
func (n *Node) Abandon() {}

// Exclusive runs f while no other node is in Exclusive, and with the newest manifest known.
// A node that loses its lease loses its turn too, so f must not rely on it for safety.
func (n *Node) Exclusive(ctx context.Context, f func(context.Context) error) error { return nil }

// ServeConn serves a connection from which nothing has been read, not even its [Marker],
// until it or the node is closed.
func (n *Node) ServeConn(conn net.Conn) {}

// A Handler answers a call. It may append its answer to reply, which is empty, or return other
// bytes. Neither request nor reply may be kept. ctx ends when the caller gives up.
type Handler func(ctx context.Context, request, reply []byte) ([]byte, error)

// A StreamHandler answers in pieces. send is done with a piece when it returns, waits for a
// slow reader, and is for one goroutine at a time.
type StreamHandler func(ctx context.Context, request []byte, send func(piece []byte) error) error

// Handle serves method from now on. Until then, callers get ErrUnreachable.
func (n *Node) Handle(method string, handler Handler) {}

// HandleStream is Handle for the callers of [Node.Stream].
func (n *Node) HandleStream(method string, handler StreamHandler) {}

// CarryErrors makes errors.Is know sentinels in the errors of other nodes, as it does those of
// colstore and context. Both nodes must name them, and their texts must differ.
func (n *Node) CarryErrors(sentinels ...error) {}

// Call has a run, which may be the node's own, answer a request, and appends the answer to
// reply. The zero Run gives colstore.ErrNotOwner.
func (n *Node) Call(ctx context.Context, to colstore.Run, method string, request, reply []byte) ([]byte, error) {
	return nil, ErrUnreachable
}

// Stream is a call whose answer comes in pieces. It is for one goroutine at a time.
type Stream struct{}

// Stream starts a call of a [StreamHandler], whose errors come from Next. ctx governs all of it.
func (n *Node) Stream(ctx context.Context, to colstore.Run, method string, request []byte) (*Stream, error) {
	return nil, ErrUnreachable
}

// Next returns a piece, which is valid until the next call, or io.EOF after the last.
func (s *Stream) Next() ([]byte, error) { return nil, ErrUnreachable }

// Close must be called. It cancels the handler if that has not finished.
func (s *Stream) Close() {}

// Broadcast calls every other run at once, and returns the answers. It repeats a call, as
// RetryIdempotent does, until the run has answered or is gone. A run that has not started, and
// does not serve the method yet, is left out.
func (n *Node) Broadcast(ctx context.Context, method string, request []byte) (map[colstore.Run][]byte, error) {
	return nil, ErrUnreachable
}

// Retry calls attempt with ever newer placements for as long as it fails in a way that
// shows that nothing was done: colstore.ErrNotOwner or ErrUnreachable. When
// Options.Patience is over, the error is colstore.ErrUnavailable.
func (n *Node) Retry(ctx context.Context, attempt func(*colstore.Placement) error) error { return nil }

// RetryIdempotent is Retry for reads, and for writes that may be done twice. It also repeats
// after ErrInterrupted, any other colstore.ErrUnavailable, and colstore.ErrClosed.
func (n *Node) RetryIdempotent(ctx context.Context, attempt func(*colstore.Placement) error) error {
	return nil
}

// Mount serves routes to other nodes' [Node.Transport]. They set no caller.
func (n *Node) Mount(routes []httpkit.Route) {}

// Transport sends requests for http://ANYTHING/PATH to the routes that a run has mounted,
// with the guarantees and the errors of Call. It costs nothing to make.
func (n *Node) Transport(to colstore.Run) http.RoundTripper { return nil }

// A ReleaseHook is called before the node hands regions over, and the function that it
// returns, unless nil, afterwards, whether or not they have moved. An error calls the move off.
type ReleaseHook func(ctx context.Context, moves []colstore.Move) (after func(), err error)

// OnRelease adds a hook. Hand-overs happen one at a time.
func (n *Node) OnRelease(hook ReleaseHook) {}

// Move has the unit that holds a row handed to a run.
func (n *Node) Move(ctx context.Context, table string, row []byte, to colstore.Run) error { return nil }

// Status describes a cluster.
type Status struct {
	ID       string         `json:"id"`
	Manifest uint64         `json:"manifest"`
	Nodes    []NodeStatus   `json:"nodes"`
	Regions  []RegionStatus `json:"regions"`
}

// State is where a run is in its life.
type State string

// The states of a run.
const (
	Starting    State = "starting"
	Serving     State = "serving"
	Leaving     State = "leaving"
	Unreachable State = "unreachable"
)

// Load is the size and the traffic of a region or a node.
type Load struct {
	Bytes int64 `json:"bytes"`
	// WriteRate is in cells a second, and ReadRate in rows and tracks, over the last few seconds.
	WriteRate float64 `json:"writeRate"`
	ReadRate  float64 `json:"readRate"`
}

// NodeStatus describes a run.
type NodeStatus struct {
	Address string `json:"address"`
	Run     uint64 `json:"run"`
	Master  bool   `json:"master"`
	State   State  `json:"state"`
	// Error says why it is unreachable.
	Error   string `json:"error,omitempty"`
	Regions int    `json:"regions"`
	Load
}

// RegionStatus describes a region. Only an owner that answers gives it figures.
type RegionStatus struct {
	Table string `json:"table"`
	Start []byte `json:"start"`
	End   []byte `json:"end"`
	// Owner is the address of Run, or empty if the region has no owner.
	Owner string `json:"owner"`
	Run   uint64 `json:"run"`
	// Writes and Reads are as in colstore.RegionInfo.
	Writes int64 `json:"writes"`
	Reads  int64 `json:"reads"`
	Load
}

// Status asks all runs about themselves, and waits at most half a lease for them.
func (n *Node) Status(ctx context.Context) Status { return Status{} }

// Stats describe a node. The counts run from when it joined.
type Stats struct {
	Master, Alive bool
	// Nodes are the runs in the manifest; Regions are this node's.
	Nodes, Regions, UnownedRegions int
	Manifest                       uint64

	Calls, FailedCalls, ServedCalls int64
	SentBytes, ReceivedBytes        int64
	Retries, FailedRenewals         int64
	RefusedConnections              int64
	// RegionsMoved are those that this node handed over. The rest is its work as master.
	RegionsMoved, Recoveries, CollectedFiles int64
}

// Stats returns the node's present figures.
func (n *Node) Stats() Stats { return Stats{} }
