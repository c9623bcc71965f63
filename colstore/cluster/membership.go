package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/internal/wake"
)

var errLapsed = fmt.Errorf("%w: the node cannot renew its lease", colstore.ErrUnavailable)

// A node's keys are halite/CLUSTER/KIND/NAME, of these kinds.
const (
	keyNode     = "nodes"    // put once, and empty
	keyVersion  = "versions" // a manifest that others may not know of
	keyTurn     = "turns"    // its place in the queue of Exclusive
	keyResigned = "resigned" // empty; the run will never serve again
)

// membership is a node's standing with the coordinator.
type membership struct {
	lease Lease
	// The lease is trusted until either of these, by Options.Clock and Options.WallClock.
	trustedUntil, trustedUntilWall atomic.Int64

	roll      atomic.Pointer[roll]
	beatDue   wake.Signal
	exclusive chan struct{} // holds a token while the node is in Exclusive
	ticket    atomic.Value  // a string that names that call, or is empty
}

// roll is what the coordinator listed at one moment. It never changes.
type roll struct {
	values map[string]string // by key, less the cluster's prefix
	// version is of the placement that was known before; 0 until the store is open.
	version uint64
	// announced is the highest version among the keys.
	announced uint64
	// missing says since when, by Options.Clock, each run of that placement has not been listed.
	// One that has resigned counts as missing for a lease longer.
	missing map[uint64]time.Duration
	master  colstore.Run // the oldest that is listed
	turn    string       // the first key in the queue of Exclusive
}

func (n *Node) prefix() string             { return "halite/" + n.id + "/" }
func key(kind, name string) string         { return kind + "/" + name }
func (r *roll) has(kind, name string) bool { _, ok := r.values[key(kind, name)]; return ok }

// enrol gets the node listed, and keeps it so.
func (n *Node) enrol(ctx context.Context) (err error) {
	n.roll.Store(&roll{})
	n.beatDue, n.exclusive = wake.New(), make(chan struct{}, 1)
	limited, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	lease, err := n.options.Coordinator.Grant(limited, n.options.Lease)
	if err != nil {
		return err
	}
	n.lease = lease
	if err := lease.Put(limited, n.prefix()+key(keyNode, n.name), ""); err != nil {
		return err
	}
	if err := n.beat(ctx); err != nil {
		return err
	}
	n.heart.Go(func() { n.loop(n.running, "renew the lease", n.options.Heartbeat, n.beatDue, n.beat) })
	return nil
}

// Alive fails with colstore.ErrUnavailable while the node cannot be sure of its lease. It is quick.
func (n *Node) Alive() error {
	if n.running.Err() != nil {
		return fmt.Errorf("%w: %w", colstore.ErrUnavailable, n.Err())
	}
	if int64(n.options.Clock()) >= n.trustedUntil.Load() || n.options.WallClock().UnixNano() >= n.trustedUntilWall.Load() {
		return errLapsed
	}
	return nil
}

// beat renews the lease and calls the roll. A renewal counts only if the node's entry is seen
// after it, since the entry is what the others go by.
func (n *Node) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, n.options.Lease/2)
	defer cancel()
	sent, sentWall := n.options.Clock(), n.options.WallClock()
	var r *roll
	var unpublished error
	err := n.lease.Renew(ctx)
	if err == nil {
		unpublished = n.publish(ctx)
		r, err = n.callRoll(ctx)
	}
	if err == nil && !r.has(keyNode, n.name) {
		err = ErrLeaseLost
	}
	if errors.Is(err, ErrLeaseLost) {
		n.fail(ErrLeaseLost)
	}
	if err != nil {
		n.counters.failedRenewals.Add(1)
		n.inDoubt.Store(true)
		return err
	}
	n.trustedUntil.Store(int64(sent + n.options.trust()))
	n.trustedUntilWall.Store(sentWall.Add(n.options.trust()).UnixNano())
	n.roll.Store(r)
	n.hearOf(r.announced)
	return unpublished
}

// publish mends what the last roll showed of the node's other keys.
func (n *Node) publish(ctx context.Context) (err error) {
	last := n.roll.Load()
	if n.opened.Load() && n.version() > last.announced {
		err = n.lease.Put(ctx, n.prefix()+key(keyVersion, n.name), strconv.FormatUint(n.version(), 10))
	}
	turnKey := key(keyTurn, n.name)
	switch ticket, _ := n.ticket.Load().(string); ticket {
	case last.values[turnKey]:
		return err
	case "":
		return errors.Join(err, n.lease.Delete(ctx, n.prefix()+turnKey))
	default:
		return errors.Join(err, n.lease.Put(ctx, n.prefix()+turnKey, ticket))
	}
}

// callRoll takes the placement first: a run that is in it, and is then not listed, never will be.
func (n *Node) callRoll(ctx context.Context) (*roll, error) {
	placement := new(colstore.Placement)
	if n.opened.Load() {
		placement = n.store.Placement()
	}
	entries, err := n.options.Coordinator.List(ctx, n.prefix())
	if err != nil {
		return nil, err
	}
	r := &roll{values: map[string]string{}, version: placement.Version, missing: map[uint64]time.Duration{}}
	runs := placement.Runs()
	for _, entry := range entries {
		k := strings.TrimPrefix(entry.Key, n.prefix())
		r.values[k] = entry.Value
		switch kind, name, _ := strings.Cut(k, "/"); {
		case kind == keyVersion:
			version, _ := strconv.ParseUint(entry.Value, 10, 64) // it is only a hint
			r.announced = max(r.announced, version)
		case kind == keyTurn && r.turn == "":
			r.turn = k
		case kind == keyNode && r.master.ID == 0:
			if i := slices.IndexFunc(runs, func(run colstore.Run) bool { return run.Name == name }); i >= 0 && !placement.IsFenced(runs[i]) {
				r.master = runs[i]
			}
		}
	}
	for _, run := range runs {
		if !r.has(keyNode, run.Name) {
			since, known := n.roll.Load().missing[run.ID]
			if !known {
				since = n.options.Clock()
				if r.has(keyResigned, run.Name) {
					since -= n.options.Lease
				}
				n.inDoubt.Store(true) // it may have left, and its last edit is announced by nobody
			}
			r.missing[run.ID] = since
		}
	}
	return r, nil
}
