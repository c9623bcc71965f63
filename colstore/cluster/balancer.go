package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/halitedb/halite/colstore"
)

// maxPostponements is how many rounds of balancing may wait for new regions to be measured.
const maxPostponements = 3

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
