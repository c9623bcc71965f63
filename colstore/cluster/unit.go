package cluster

import (
	"iter"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// unit is regions that belong on one node.
type unit struct {
	regions []unitRegion
	load    Load
}

type unitRegion struct {
	table string
	colstore.PlacedRegion
	bytes int64
}

// allRegions yields each region with the name of its table, in order.
func allRegions(p *colstore.Placement) iter.Seq2[string, colstore.PlacedRegion] {
	return func(yield func(string, colstore.PlacedRegion) bool) {
		for _, table := range p.Tables() {
			for _, region := range p.Regions(table) {
				if !yield(table, region) {
					return
				}
			}
		}
	}
}

func countRegions(p *colstore.Placement, owner colstore.Run) (count int) {
	for _, region := range allRegions(p) {
		if region.Owner == owner {
			count++
		}
	}
	return count
}

// units groups all regions, in the order of each unit's first. figures may be nil.
func (n *Node) units(p *colstore.Placement, figures map[regionID]RegionStatus) (units []*unit) {
	named := map[string]*unit{}
	for table, region := range allRegions(p) {
		name := n.options.Unit(table, region.Keys.Start)
		u := named[name]
		if u == nil || name == "" {
			u = new(unit)
			units, named[name] = append(units, u), u
		}
		load := figures[identify(table, region.Keys.Start, region.Keys.End)].Load
		u.regions = append(u.regions, unitRegion{table, region, load.Bytes})
		u.load.add(load)
	}
	return units
}

func (u *unit) isSplit() bool {
	return slices.ContainsFunc(u.regions, func(r unitRegion) bool { return r.Owner != u.regions[0].Owner })
}

// holder returns which of runs holds the most of the unit, or -1 if none holds any.
func (u *unit) holder(runs []colstore.Run) int {
	held, best := map[int]int64{}, -1
	for _, r := range u.regions {
		if i := slices.Index(runs, r.Owner); i >= 0 {
			if held[i] += r.bytes + 1; held[i] > held[best] {
				best = i
			}
		}
	}
	return best
}

// plan lists moves by the run that must make them, so that one flush serves all of its moves.
// The zero Run has the regions without an owner.
type plan map[colstore.Run][]colstore.Move

// gather adds the moves that bring all of a unit to a run.
func (p plan) gather(u *unit, to colstore.Run) {
	for _, r := range u.regions {
		if r.Owner != to {
			p[r.Owner] = append(p[r.Owner], colstore.Move{Table: r.table, Keys: r.Keys, To: to})
		}
	}
}

// rehome plans a place among takers for the regions of a run that is not one of them. The rest of
// a unit draws them; whole units go to whoever has the fewest, and are balanced when their load is known.
func rehome(units []*unit, from colstore.Run, takers []colstore.Run) []colstore.Move {
	if len(takers) == 0 {
		return nil
	}
	counts := make([]int, len(takers))
	for _, u := range units {
		if i := u.holder(takers); i >= 0 {
			counts[i]++
		}
	}
	p := plan{}
	for _, u := range units {
		if slices.ContainsFunc(u.regions, func(r unitRegion) bool { return r.Owner == from }) {
			i := u.holder(takers)
			if i < 0 {
				i = slices.Index(counts, slices.Min(counts))
				counts[i]++
			}
			p.gather(u, takers[i])
		}
	}
	return p[from]
}
