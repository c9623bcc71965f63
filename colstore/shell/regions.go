package shell

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
)

// encodedName stands for a region while its bounds stay as they are.
func encodedName(r colstore.RegionInfo) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s,%x,%x", r.Table, r.Start, r.End))
	return fmt.Sprintf("%x", sum[:16])
}

// findRegion returns the table, among all, that has the named region, and its place there.
func findRegion(all []service.Description, name string) (_ *service.Description, index int) {
	for _, d := range all {
		if i := slices.IndexFunc(d.Regions, func(r colstore.RegionInfo) bool { return encodedName(r) == name }); i >= 0 {
			return &d, i
		}
	}
	return nil, -1
}

// locate finds the TABLE_OR_REGION and notes its table in r. The region is nil for a table.
func (s *Shell) locate(ctx context.Context, r *request) (service.Description, *colstore.RegionInfo, error) {
	r.table = canonical(r.args["TABLE_OR_REGION"])
	d, err := s.svc.Describe(ctx, r.table)
	if !errors.Is(err, colstore.ErrNoTable) && !errors.Is(err, access.ErrDenied) {
		return d, nil, err
	}
	all, listErr := s.describeAll(ctx, r)
	if listErr != nil {
		return d, nil, listErr
	}
	owner, i := findRegion(all, r.table)
	if owner == nil {
		return d, nil, err
	}
	r.table = owner.Schema.Name
	return *owner, &owner.Regions[i], nil
}

// maintain acts on the whole table, since its regions share their files.
func maintain(action service.Action) handler {
	return func(s *Shell, ctx context.Context, r *request) error {
		d, _, err := s.locate(ctx, r)
		if err != nil {
			return err
		}
		if r.has("FAMILY") && familyIndex(d.Schema, r.args["FAMILY"]) < 0 {
			return colstore.ErrNoFamily
		}
		return s.svc.Do(ctx, r.table, action)
	}
}

func (s *Shell) split(ctx context.Context, r *request) error {
	d, region, err := s.locate(ctx, r)
	if err != nil {
		return err
	}
	key := fromBinary(r.args["KEY"])
	if region != nil && len(d.Regions) > 1 && (len(key) == 0 || !(colstore.KeyRange{Start: region.Start, End: region.End}).Contains(key)) {
		return errors.New("to split one region of several, give a key that lies in it")
	}
	return s.svc.Split(ctx, r.table, key)
}

func (s *Shell) merge(ctx context.Context, r *request) error {
	all, err := s.describeAll(ctx, r)
	if err != nil {
		return err
	}
	var table *service.Description
	var places []int
	add := each(func(name string) error {
		owner, i := findRegion(all, name)
		switch {
		case name == "true" || name == "false": // HBase's force, for regions that are not neighbours
		case owner == nil:
			return fmt.Errorf("unknown region %s; list_regions shows their names", name)
		case table != nil && table.Schema.Name != owner.Schema.Name:
			return errors.New("the regions belong to different tables")
		default:
			table, places = owner, append(places, i)
		}
		return nil
	})
	for _, v := range r.rest {
		if err := add(v); err != nil {
			return err
		}
	}
	slices.Sort(places)
	if places = slices.Compact(places); len(places) < 2 || places[len(places)-1]-places[0] != len(places)-1 {
		return errors.New("name two or more regions that are neighbours")
	}
	r.table = table.Schema.Name
	for _, i := range places[1:] {
		if err := s.svc.Merge(ctx, r.table, table.Regions[i].Start); err != nil {
			return err
		}
	}
	return nil
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// describeRegions refuses a description that was cut down to its caller's rights.
func (s *Shell) describeRegions(ctx context.Context, table string) (service.Description, error) {
	d, err := s.svc.Describe(ctx, table)
	if err == nil && len(d.Sizes) == 0 {
		err = fmt.Errorf("%w: regions are shown to those with R, C or A on all of table %s", access.ErrDenied, table)
	}
	return d, err
}

func (s *Shell) listRegions(ctx context.Context, r *request) error {
	d, err := s.describeRegions(ctx, r.table)
	if err != nil {
		return err
	}
	rows := [][]string{{"REGION_NAME", "START_KEY", "END_KEY", "SIZE", "READS", "WRITES"}}
	for _, g := range d.Regions {
		rows = append(rows, []string{encodedName(g), Binary(g.Start), Binary(g.End), size(g.Bytes), decimal(g.Reads), decimal(g.Writes)})
	}
	if len(d.Owners) > 0 {
		for i, node := range append([]string{"SERVER_NAME"}, d.Owners...) {
			rows[i] = slices.Insert(rows[i], 0, node)
		}
	}
	s.sayTable(rows)
	return nil
}

func (s *Shell) getSplits(ctx context.Context, r *request) error {
	d, err := s.describeRegions(ctx, r.table)
	if err != nil {
		return err
	}
	s.say("Total number of splits = %d", len(d.Regions))
	for _, region := range d.Regions {
		if len(region.Start) > 0 {
			s.say("%s", Binary(region.Start))
		}
	}
	return nil
}

func (s *Shell) listSizes(ctx context.Context, r *request) (err error) {
	all := make([]service.Description, 1)
	if r.has("TABLE") {
		all[0], err = s.svc.Describe(ctx, r.table)
	} else {
		all, err = s.describeAll(ctx, r)
	}
	if err == nil {
		s.saySizes(all)
	}
	return err
}

func (s *Shell) saySizes(all []service.Description) {
	rows := [][]string{{"TABLE", "FAMILY", "FILES", "ON_DISK", "IN_MEMSTORE"}}
	for _, d := range all {
		for _, f := range d.Sizes {
			rows = append(rows, []string{d.Schema.Name, f.Family, decimal(f.Files), size(f.FileBytes), size(f.MemstoreBytes)})
		}
	}
	s.sayTable(rows)
}

func (s *Shell) status(ctx context.Context, r *request) error {
	detail := r.args["DETAIL"]
	if !slices.Contains([]string{"", "summary", "simple", "detailed"}, detail) {
		return errors.New("status takes 'summary', 'simple' or 'detailed'")
	}
	all, err := s.describeAll(ctx, r)
	if err != nil {
		return err
	}
	nodes, err := s.svc.Nodes(ctx)
	if err != nil {
		return err
	}
	regions, byNode := 0, map[string]int{}
	for _, d := range all {
		regions += len(d.Regions)
		for _, node := range d.Owners {
			byNode[node]++
		}
	}
	servers := max(len(nodes), 1) // each of which can become the master
	s.say("1 active master, %d backup masters, %d servers, 0 dead, %.4f average load", servers-1, servers, float64(regions)/float64(servers))
	if detail != "simple" && detail != "detailed" {
		return nil
	}
	if len(nodes) > 0 {
		rows := [][]string{{"SERVER_NAME", "REGIONS"}}
		for _, node := range nodes {
			rows = append(rows, []string{node, decimal(byNode[node])})
		}
		s.sayTable(rows)
	}
	s.saySizes(all)
	return nil
}
