package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/visibility"
)

// The most scans that may be open through one Guard, since each pins memtables and
// files. One more gets service.ErrTooManyScans. [System] has only the first limit.
const (
	MaxScans        = 4096
	MaxScansPerUser = 512
)

// A scan keeps its columns, ranges and filter for as long as it is open. Those that have
// more than smallScan bytes of them share MaxScanArguments.
const (
	MaxScanArguments = 64 << 20
	smallScan        = 16 << 10
)

// argumentSize is about the memory that a scan's arguments take, or 0 if that is small.
func argumentSize(scan *service.Scan) int {
	const bytesPerItem, bytesPerFilterByte = 128, 16
	size := bytesPerFilterByte * len(scan.Filter)
	for _, c := range scan.Columns {
		size += 2*bytesPerItem + len(c.Start) + len(c.End) // a filter keeps a copy
	}
	for _, r := range scan.Ranges {
		size += bytesPerItem + len(r.Start) + len(r.End)
	}
	if size <= smallScan {
		return 0
	}
	return size
}

// Scan implements [service.Data]. The scan fails as soon as its caller may no longer
// see all that it was opened to return.
func (g *Guard) Scan(ctx context.Context, table string, scan service.Scan) (_ service.Scanner, err error) {
	c := g.caller(ctx)
	if scan.Read, err = c.narrow(table, scan.Read); err != nil {
		return nil, err
	}
	size := argumentSize(&scan)
	if err := g.scans.add(c.who.Name, size); err != nil {
		return nil, err
	}
	var cells service.Scanner
	defer func() {
		if cells == nil { // also after a panic
			g.scans.remove(c.who.Name, size)
		}
	}()
	opened, err := g.tables.Scan(ctx, table, scan)
	if err != nil {
		return nil, err
	}
	cells = opened
	return &scanner{cells: cells, guard: g, current: currentOf(ctx), owner: c.who.Name, size: size, checked: c, table: table, read: scan.Read}, nil
}

// scanner checks its caller again whenever that or the policy has changed.
type scanner struct {
	cells   service.Scanner
	guard   *Guard
	current func() *Principal
	owner   string
	size    int // by argumentSize
	checked caller
	table   string
	read    service.Read // as narrowed

	refusal       error
	ended, closed bool
}

func (s *scanner) Next() bool {
	s.ended = s.ended || !s.allowed() || !s.cells.Next()
	return !s.ended
}

func (s *scanner) allowed() bool {
	who, policy := s.current(), s.guard.policy.state.Load()
	if s.refusal == nil && (who != s.checked.who || policy != s.checked.policy) {
		before := s.checked
		s.checked.who, s.checked.policy = who, policy
		s.refusal = cmp.Or(s.checked.mayStillRead(s.table, s.read), s.checked.holdsSameLabelsAs(before))
	}
	return s.refusal == nil
}

// mayStillRead refuses a read that was narrowed under other rights, and is too wide now.
func (c caller) mayStillRead(table string, read service.Read) error {
	if len(read.Columns) == 0 {
		return c.need(Read, Table(table))
	}
	for _, columns := range read.Columns {
		if err := c.need(Read, Family(table, columns.Family)); err != nil {
			return err
		}
	}
	return c.mayFilter(table, read.Filter)
}

// holdsSameLabelsAs minds a label that was gained too, since that hides the cells with !label.
func (c caller) holdsSameLabelsAs(before caller) error {
	now, then := c.authorizations(visibility.Authorizations{}), before.authorizations(visibility.Authorizations{})
	if now.All || !then.All && slices.Equal(now.Labels, then.Labels) {
		return nil
	}
	return fmt.Errorf("%w: the user's visibility labels changed during the scan; start it again", ErrDenied)
}

func (s *scanner) Cell() *colstore.Cell { return s.cells.Cell() }

// Err also says, before the scan's end, whether its present cell may still be shown.
func (s *scanner) Err() error {
	if !s.ended {
		s.allowed()
	}
	return cmp.Or(s.refusal, s.cells.Err())
}

func (s *scanner) Close() {
	if !s.closed {
		s.ended, s.closed = true, true
		s.guard.scans.remove(s.owner, s.size)
		s.cells.Close()
	}
}

// scanCount counts the open scans.
type scanCount struct {
	mu     sync.Mutex
	all    int
	size   int // of their arguments
	byUser map[string]int
}

func (n *scanCount) add(user string, size int) error {
	const advice = "which is the limit; close those that are not needed"
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case user != System.Name && n.byUser[user] >= MaxScansPerUser:
		return fmt.Errorf("%w: user %s has %d open, %s", service.ErrTooManyScans, user, MaxScansPerUser, advice)
	case n.all >= MaxScans:
		return fmt.Errorf("%w: the server has %d open, %s", service.ErrTooManyScans, MaxScans, advice)
	case size > MaxScanArguments:
		return fmt.Errorf("%w: the columns, ranges and filter of a scan may take %d MiB; divide it", colstore.ErrInvalid, MaxScanArguments>>20)
	case n.size+size > MaxScanArguments:
		return fmt.Errorf("%w: with this one, their columns, ranges and filters would pass %d MiB, %s", service.ErrTooManyScans, MaxScanArguments>>20, advice)
	case n.byUser == nil:
		n.byUser = map[string]int{}
	}
	n.all, n.size = n.all+1, n.size+size
	n.byUser[user]++
	return nil
}

func (n *scanCount) remove(user string, size int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.all, n.size = n.all-1, n.size-size
	if n.byUser[user]--; n.byUser[user] == 0 {
		delete(n.byUser, user)
	}
}
