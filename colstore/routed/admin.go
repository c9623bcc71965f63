package routed

import (
	"bytes"
	"context"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/service"
)

// list answers from the node's own copy of the manifest, if that can be trusted.
func list[T any](ctx context.Context, s *Service, all func(context.Context) ([]T, error)) ([]T, error) {
	if err := s.node.Alive(); err != nil {
		return nil, err
	}
	return all(ctx)
}

// Nodes implements [service.Admin].
func (s *Service) Nodes(ctx context.Context) ([]string, error) {
	return list(ctx, s, func(context.Context) (addresses []string, _ error) {
		p := s.node.Store().Placement()
		for _, run := range p.Runs() {
			if !p.IsFenced(run) {
				addresses = append(addresses, cluster.Address(run))
			}
		}
		slices.Sort(addresses)
		return slices.Compact(addresses), nil
	})
}

// Namespaces implements [service.Admin].
func (s *Service) Namespaces(ctx context.Context) ([]string, error) {
	return list(ctx, s, s.Service.Namespaces)
}

// Tables implements [service.Admin].
func (s *Service) Tables(ctx context.Context) ([]string, error) {
	return list(ctx, s, s.Service.Tables)
}

// Snapshots implements [service.Admin].
func (s *Service) Snapshots(ctx context.Context) ([]colstore.SnapshotInfo, error) {
	return list(ctx, s, s.Service.Snapshots)
}

// Outline implements [service.Admin].
func (s *Service) Outline(ctx context.Context, table string) (service.Description, error) {
	if err := s.node.Alive(); err != nil {
		return service.Description{}, err
	}
	return s.Service.Outline(ctx, table)
}

func ownersOf(regions []colstore.PlacedRegion) (owners []colstore.Run) {
	for _, region := range regions {
		if !slices.Contains(owners, region.Owner) {
			owners = append(owners, region.Owner)
		}
	}
	return owners
}

// onOwners runs a round, which may be repeated, on all owners of a table, until no
// region has changed hands during one.
func (s *Service) onOwners(ctx context.Context, table string, round func(_ *colstore.Placement, owners []colstore.Run) error) error {
	for {
		var version uint64
		err := s.retry(ctx, s.node.RetryIdempotent, table, func(p *colstore.Placement) error {
			version = p.Version
			return round(p, ownersOf(p.Regions(table)))
		})
		hasMoved := func(r colstore.PlacedRegion) bool { return r.Epoch > version }
		if err != nil || !slices.ContainsFunc(s.node.Store().Placement().Regions(table), hasMoved) {
			return err
		}
	}
}

// Describe implements [service.Admin]. A file that several nodes read counts once for each.
func (s *Service) Describe(ctx context.Context, table string) (whole service.Description, _ error) {
	err := s.onOwners(ctx, table, func(p *colstore.Placement, owners []colstore.Run) (err error) {
		parts := make([]service.Description, len(owners))
		err = together(len(owners), func(i int) (err error) {
			parts[i], err = s.at(owners[i]).Describe(ctx, table)
			return err
		})
		if err == nil {
			whole = joinDescriptions(p, table, owners, parts)
		}
		return err
	})
	if err != nil {
		return service.Description{}, err
	}
	return whole, nil
}

// joinDescriptions takes each region from its owner's description, and adds up the sizes.
func joinDescriptions(p *colstore.Placement, table string, owners []colstore.Run, parts []service.Description) service.Description {
	whole := parts[0]
	whole.Regions, whole.Sizes = nil, slices.Clone(whole.Sizes)
	for i, part := range parts {
		for _, region := range part.Regions {
			if owner, _ := p.Owner(table, region.Start); owner == owners[i] {
				whole.Regions = append(whole.Regions, region)
			}
		}
		for _, size := range part.Sizes {
			if f := slices.IndexFunc(whole.Sizes, func(z colstore.FamilySize) bool { return z.Family == size.Family }); i > 0 && f >= 0 {
				whole.Sizes[f].Files += size.Files
				whole.Sizes[f].FileBytes += size.FileBytes
				whole.Sizes[f].MemstoreBytes += size.MemstoreBytes
			}
		}
	}
	slices.SortFunc(whole.Regions, func(a, b colstore.RegionInfo) int { return bytes.Compare(a.Start, b.Start) })
	for _, region := range whole.Regions {
		owner, _ := p.Owner(table, region.Start)
		whole.Owners = append(whole.Owners, cluster.Address(owner))
	}
	return whole
}

// Do implements [service.Admin].
func (s *Service) Do(ctx context.Context, table string, action service.Action) error {
	if action != service.Flush && action != service.Compact {
		return s.Service.Do(ctx, table, action)
	}
	return s.onOwners(ctx, table, func(_ *colstore.Placement, owners []colstore.Run) error {
		return together(len(owners), func(i int) error { return s.at(owners[i]).Do(ctx, table, action) })
	})
}

// Split implements [service.Admin].
func (s *Service) Split(ctx context.Context, table string, key []byte) error {
	var w write
	var done []colstore.Run // which must not halve their regions again
	return w.outcome(s.retry(ctx, s.node.Retry, table, func(p *colstore.Placement) error {
		owners := ownersOf(p.Regions(table))
		if len(key) > 0 {
			owner, _ := p.Owner(table, key)
			owners = []colstore.Run{owner}
		}
		for _, owner := range owners {
			if slices.Contains(done, owner) {
				continue
			}
			if err := w.note(s.at(owner).Split(ctx, table, key)); err != nil {
				return err
			}
			done = append(done, owner)
		}
		return nil
	}))
}

// Merge implements [service.Admin]. It first brings the two regions to one node.
func (s *Service) Merge(ctx context.Context, table string, key []byte) error {
	var w write
	return w.outcome(s.retry(ctx, s.node.Retry, table, func(p *colstore.Placement) error {
		regions := p.Regions(table)
		owner, _ := p.Owner(table, key)
		i := slices.IndexFunc(regions, func(r colstore.PlacedRegion) bool { return bytes.Equal(r.Keys.Start, key) })
		if i > 0 && regions[i-1].Owner != owner {
			if owner = regions[i-1].Owner; owner == (colstore.Run{}) {
				return colstore.ErrNotOwner
			}
			if err := s.node.Move(ctx, table, key, owner); err != nil {
				return err
			}
		}
		return w.note(s.at(owner).Merge(ctx, table, key))
	}))
}
