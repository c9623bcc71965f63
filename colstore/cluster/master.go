package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/halitedb/halite/colstore"
)

// maxPostponements is how many rounds of balancing may wait for new regions to be measured.
const maxPostponements = 3

func (n *Node) isMaster() bool { return n.roll.Load().master == n.Run() && n.Alive() == nil }

// startMastering gives each duty its own goroutine, so that a recovery never waits for a flush or a collection.
func (n *Node) startMastering() {
	asMaster := func(duty func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			if !n.isMaster() {
				return nil
			}
			return duty(ctx)
		}
	}
	o := n.options
	n.repeat("give every region an owner", o.Heartbeat, n.masteringDue, asMaster(func(ctx context.Context) error {
		return errors.Join(n.recoverDead(ctx), n.assignUnowned(ctx))
	}))
	n.repeat("collect files", o.CollectInterval, nil, asMaster(n.collectFiles))
	if o.BalanceInterval > 0 {
		b := &balancer{node: n}
		n.repeat("reunite regions", o.Heartbeat, nil, asMaster(b.reunite))
		n.repeat("balance regions", o.BalanceInterval, nil, asMaster(b.balance))
	}
}

// recoverDead recovers the runs whose leases have surely run out, and those whose recovery another master began.
func (n *Node) recoverDead(ctx context.Context) (err error) {
	for _, run := range n.others() {
		since, missing := n.roll.Load().missing[run.ID]
		if missing && n.options.Clock()-since >= n.options.Lease || n.store.Placement().IsFenced(run) {
			err = errors.Join(err, n.recoverRun(ctx, run))
		}
	}
	return err
}

func (n *Node) recoverRun(ctx context.Context, dead colstore.Run) error {
	s := n.survey(ctx)
	type start struct{ table, key string }
	heirs := map[start]colstore.Run{}
	for _, move := range rehome(n.units(s.placement, s.regions), dead, s.takers()) {
		heirs[start{move.Table, string(move.Keys.Start)}] = move.To
	}
	// A region that is not in the plan is left without an owner, and assigned next.
	if err := n.store.Recover(ctx, dead, func(table string, key []byte) colstore.Run { return heirs[start{table, string(key)}] }); err != nil {
		return fmt.Errorf("recover %s: %w", Address(dead), err)
	}
	n.counters.recoveries.Add(1)
	n.logger.Info("recovered a dead node", "address", Address(dead), "run", dead.ID, "regions", countRegions(s.placement, dead))
	n.beatDue.Raise()
	return nil
}

func (n *Node) assignUnowned(ctx context.Context) error {
	if countRegions(n.store.Placement(), colstore.Run{}) == 0 {
		return nil
	}
	s := n.survey(ctx)
	moves := rehome(n.units(s.placement, s.regions), colstore.Run{}, s.takers())
	if len(moves) == 0 {
		return nil
	}
	if err := n.store.Assign(ctx, moves); err != nil {
		return err
	}
	n.logger.Info("assigned regions that had no owner", "regions", len(moves))
	n.beatDue.Raise()
	return nil
}

func (n *Node) collectFiles(ctx context.Context) error {
	deleted, err := n.store.CollectFiles(ctx)
	n.counters.collectedFiles.Add(int64(deleted))
	return err
}

// balancer moves units among the nodes that serve.
type balancer struct {
	node *Node
	// mu keeps the two duties from planning on what the other is changing.
	mu        sync.Mutex
	united    *colstore.Placement // the last that had no split unit
	postponed int
}

// reunite brings each unit to the node that has the most of it. A new table splits units, since
// all its regions are its creator's.
func (b *balancer) reunite(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := b.node
	if p := n.store.Placement(); p == b.united || !slices.ContainsFunc(n.units(p, nil), (*unit).isSplit) {
		b.united = p
		return nil
	}
	s, moves := n.survey(ctx), plan{}
	takers := s.takers()
	for _, u := range n.units(s.placement, s.regions) {
		if i := u.holder(takers); i >= 0 {
			moves.gather(u, takers[i])
		}
	}
	// What the others have is on its way already, by a recovery or a drain.
	maps.DeleteFunc(moves, func(from colstore.Run, _ []colstore.Move) bool { return !slices.Contains(takers, from) })
	return n.carryOut(ctx, moves)
}

func (b *balancer) balance(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := b.node
	s := n.survey(ctx)
	takers := s.takers()
	if len(takers) < 2 {
		return nil
	}
	if !s.isMeasured() && b.postponed < maxPostponements {
		b.postponed++
		return nil
	}
	b.postponed = 0
	var units []*unit
	var loads []Load
	var homes []int
	for _, u := range n.units(s.placement, s.regions) {
		if i := u.holder(takers); i >= 0 && !u.isSplit() {
			units, loads, homes = append(units, u), append(loads, u.load), append(homes, i)
		}
	}
	moves := plan{}
	for i, home := range balance(loads, homes, len(takers)) {
		moves.gather(units[i], takers[home])
	}
	return n.carryOut(ctx, moves)
}
