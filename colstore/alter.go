package colstore

import (
	"context"
	"fmt"
	"reflect"
	"slices"
)

// Alter changes the schema while the table is in use. change gets a copy, and may
// be called more than once. A family that it leaves out is destroyed. File formats
// apply to files written from then on.
//
// If a family is to keep more versions, or for longer, its files are compacted
// first, so that what was gone before the call stays gone. What is pushed out or
// expires during the call may count as after it. A family that is packed or has
// TimeWindows cannot raise its Versions nor, if it has MinVersions, keep more at all.
func (t *Table) Alter(ctx context.Context, change func(*TableSchema) error) error {
	altered, err := t.state.Load().altered(change)
	if err != nil {
		return err
	}
	var keepsMore []uint32
	for _, next := range altered.Families {
		if f, err := t.Family(next.Name); err == nil && next.keepsMoreThan(f.schema()) {
			keepsMore = append(keepsMore, f.id)
		}
	}
	if len(keepsMore) > 0 {
		if err := t.rewriteEverywhere(ctx, keepsMore); err != nil {
			return err
		}
	}
	return t.change(func(old *tableLayout, _ *layout) (*tableLayout, error) {
		schema, err := old.altered(change)
		if err != nil {
			return nil, err
		}
		state := t.newState(schema, old.families, t.store.manifests.newFamilyID)
		state.disabled = old.disabled
		return newTableLayout(state, old.regions, old.pieces), nil
	})
}

func (s *tableState) altered(change func(*TableSchema) error) (TableSchema, error) {
	schema := s.schema.normalized()
	if err := change(&schema); err != nil {
		return schema, err
	}
	if schema = schema.normalized(); schema.Name != s.schema.Name {
		return schema, invalid("a table cannot be renamed")
	}
	for _, next := range schema.Families {
		if i := slices.IndexFunc(s.schema.Families, func(f FamilySchema) bool { return f.Name == next.Name }); i >= 0 {
			if err := next.checkSucceeds(&s.schema.Families[i]); err != nil {
				return schema, err
			}
		}
	}
	return schema, schema.validate()
}

// checkSucceeds refuses what the files of the old family cannot follow.
func (f *FamilySchema) checkSucceeds(old *FamilySchema) error {
	if !reflect.DeepEqual(f.Packing, old.Packing) || f.TimeWindows != old.TimeWindows {
		return invalid("the packing and time windows of family %q cannot change", f.Name)
	}
	// No compaction joins two windows, or packed and ordinary cells, so none removes a
	// version that is dead only for the count of newer ones elsewhere.
	countMatters := f.Versions > old.Versions || old.MinVersions > 0
	if (f.TimeWindows || f.Packing != nil) && countMatters && f.keepsMoreThan(old) {
		return invalid("family %q is packed or filed by time, so keeping more of its versions would bring back some that are gone", f.Name)
	}
	return nil
}

func (f *FamilySchema) keepsMoreThan(old *FamilySchema) bool {
	return f.Versions > old.Versions || old.TTL > 0 && (f.TTL == 0 || f.TTL > old.TTL || f.MinVersions > old.MinVersions)
}

// rewriteEverywhere compacts the families of a table fully, wherever its regions are.
func (t *Table) rewriteEverywhere(ctx context.Context, families []uint32) error {
	s := t.store
	if s.shared == nil {
		return s.compactFully(ctx, true, func(g *pieceGroup) bool { return slices.Contains(families, g.family.id) })
	}
	// A region that moves meanwhile may be missed by both its owners.
	for {
		before := s.Placement().Version
		if err := s.tellAll(ctx, peerRequest{Rewrite: families}); err != nil {
			return err
		}
		if err := s.CatchUp(ctx, 0); err != nil {
			return err
		}
		regions := s.Placement().Regions(t.name)
		if slices.ContainsFunc(regions, func(r PlacedRegion) bool { return r.Owner.ID == 0 }) {
			return fmt.Errorf("%w: a region of table %s has no node yet", ErrUnavailable, t.name)
		}
		if !slices.ContainsFunc(regions, func(r PlacedRegion) bool { return r.Epoch > before }) {
			return nil
		}
	}
}
