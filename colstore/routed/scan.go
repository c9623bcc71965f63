package routed

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
)

// noKeys is a range that any node can scan.
var noKeys = colstore.KeyRange{Start: []byte{0}, End: []byte{0}}

// scanner goes from owner to owner. A page arrives whole or not at all, so after a
// failure it asks whoever owns the rows by then to go on from the last bookmark.
type scanner struct {
	service *Service
	ctx     context.Context
	table   *colstore.Table
	// families tell the table's rows from those after a drop, a truncation or a restore.
	families []*colstore.Family
	scan     service.Scan // its Ranges, none of which is empty, are what is left
	mark     bookmark

	leg    colstore.KeyRange // the keys of its owner
	stream pages             // nil between legs
	page   remote.CellReader
	cell   colstore.Cell
	err    error
}

// Scan implements [service.Data]. It returns with the first page.
func (s *Service) Scan(ctx context.Context, name string, scan service.Scan) (service.Scanner, error) {
	table, err := s.table(name)
	if err != nil {
		return nil, err
	}
	c := &scanner{service: s, ctx: ctx, table: table, scan: scan, mark: bookmark{Limit: scan.Limit}}
	for _, described := range table.Schema().Families {
		if f, err := table.Family(described.Name); err == nil {
			c.families = append(c.families, f)
		}
	}
	// The node's own store refuses a bad scan even if no owner is asked.
	scan.Ranges = []colstore.KeyRange{noKeys}
	empty, err := s.Service.Scan(ctx, name, scan)
	if err != nil {
		return nil, err
	}
	empty.Close()
	if c.scan.Ranges, err = c.scan.Keys(); err != nil {
		return nil, err
	}
	if !c.isOver() {
		if err := c.turnPage(); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func (c *scanner) isOver() bool { return len(c.scan.Ranges) == 0 }

func (c *scanner) Next() bool {
	for c.err == nil && !c.page.More() && !c.isOver() {
		c.err = c.turnPage()
	}
	if c.err != nil || !c.page.More() {
		return false
	}
	if c.err = c.page.Read(&c.cell); c.err == nil {
		c.err = c.ctx.Err()
	}
	return c.err == nil
}

func (c *scanner) turnPage() error {
	if c.stream != nil && c.mark.Stage != afterLeg {
		switch err := c.readPage(); {
		case err == nil:
			return nil
		case c.ctx.Err() != nil:
			return c.ctx.Err()
		case c.mark.Stage == withinRow:
			return fmt.Errorf("%w: the scan was cut off within a row of over %d MiB: %s", colstore.ErrUnavailable, maxPageSize>>20, err.Error())
		}
	}
	return c.service.retry(c.ctx, c.service.node.RetryIdempotent, c.table.Name(), func(p *colstore.Placement) error {
		if err := c.openLeg(p); err != nil {
			return err
		}
		if err := c.readPage(); err != nil {
			return err
		}
		return c.checkSameRows()
	})
}

// checkSameRows is called once a leg is open, when the node knows what its owner knew.
func (c *scanner) checkSameRows() error {
	table, err := c.service.node.Store().Table(c.table.Name())
	if err != nil {
		return err
	}
	for _, described := range table.Schema().Families {
		if f, err := table.Family(described.Name); err == nil && slices.Contains(c.families, f) {
			return nil
		}
	}
	return fmt.Errorf("%w: %s was emptied or replaced during the scan", colstore.ErrNoTable, c.table.Name())
}

func (c *scanner) openLeg(p *colstore.Placement) (err error) {
	c.hangUp()
	var owner colstore.Run
	owner, c.leg = nextLeg(p.Regions(c.table.Name()), c.scan.Ranges, c.scan.Reversed)
	scan := c.scan
	scan.Ranges, scan.Limit = service.Clip(scan.Ranges, c.leg), c.mark.Limit
	request := bookmark{Memory: c.mark.Memory}.appendTo(remote.EncodeScan(c.table.Name(), scan))
	c.stream, err = c.service.openLeg(c.ctx, owner, request)
	return err
}

// readPage changes nothing but the stream if it fails.
func (c *scanner) readPage() error {
	page, err := c.stream.Next()
	var mark bookmark
	if err == nil {
		page, mark, err = cutBookmark(page)
	}
	if err != nil {
		c.hangUp()
		return err
	}
	c.page.Reset(page)
	c.mark = mark
	var left colstore.KeyRange
	switch reversed := c.scan.Reversed; {
	case mark.Stage == withinRow:
	case mark.Stage == beforeRow && reversed:
		left.End = colstore.Row(mark.Row).End
	case mark.Stage == beforeRow:
		left.Start = mark.Row
	case mark.Stage == afterLeg && reversed && len(c.leg.Start) > 0:
		left.End = c.leg.Start
	case mark.Stage == afterLeg && !reversed && len(c.leg.End) > 0:
		left.Start = c.leg.End
	default:
		c.scan.Ranges = nil
	}
	c.scan.Ranges = service.ClipInPlace(c.scan.Ranges, left)
	return nil
}

// nextLeg returns the owner of the key that a scan reads first, and how far its regions
// stretch in the scan's direction.
func nextLeg(regions []colstore.PlacedRegion, ranges []colstore.KeyRange, reversed bool) (colstore.Run, colstore.KeyRange) {
	first, step := sort.Search(len(regions), func(i int) bool { return regions[i].Keys.EndsAfter(ranges[0].Start) }), 1
	if reversed {
		highest := ranges[len(ranges)-1]
		first, step = sort.Search(len(regions), func(i int) bool { return !highest.EndsAfter(regions[i].Keys.Start) })-1, -1
	}
	last := first
	for next := last + step; next >= 0 && next < len(regions) && regions[next].Owner == regions[first].Owner; next += step {
		last = next
	}
	return regions[first].Owner, colstore.KeyRange{Start: regions[min(first, last)].Keys.Start, End: regions[max(first, last)].Keys.End}
}

func (c *scanner) hangUp() {
	if c.stream == nil {
		return
	}
	if c.mark.Stage >= afterLeg {
		_, _ = c.stream.Next() // a stream that is read to its end keeps its connection
	}
	c.stream.Close()
	c.stream = nil
}

func (c *scanner) Cell() *colstore.Cell { return &c.cell }

func (c *scanner) Err() error { return c.err }

func (c *scanner) Close() {
	c.page.Reset(nil)
	c.scan.Ranges = nil
	c.hangUp()
}
