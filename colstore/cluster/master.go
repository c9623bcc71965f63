package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/halitedb/halite/colstore"
)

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
