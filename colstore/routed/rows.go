package routed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/service"
)

// Owners that are asked at once may each send a Get's whole MaxSize. Above this one they
// are asked in turn, for what is left of it.
const maxParallelSize = 1 << 20

// share is the items of a call, by their places in it, whose rows one run owns.
type share struct {
	owner  colstore.Run
	places []int
}

// divide has each of n items done by the owner of its row. The items of a share that
// fails are divided anew, and keep their order.
func (s *Service) divide(ctx context.Context, retry retrier, table string, n int, row func(place int) []byte, do func(share) error) error {
	left := make([]int, n)
	for i := range left {
		left[i] = i
	}
	return s.retry(ctx, retry, table, func(p *colstore.Placement) error {
		var shares []share
		for _, place := range left {
			owner, _ := p.Owner(table, row(place))
			i := slices.IndexFunc(shares, func(sh share) bool { return sh.owner.ID == owner.ID })
			if i < 0 {
				i, shares = len(shares), append(shares, share{owner: owner})
			}
			shares[i].places = append(shares[i].places, place)
		}
		err := together(len(shares), func(i int) (err error) {
			if err = do(shares[i]); err == nil {
				shares[i].places = nil
			}
			return err
		})
		var again []int
		for _, failed := range shares {
			again = append(again, failed.places...)
		}
		left = again
		return err
	})
}

func pick[T any](all []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}

// Get implements [service.Data].
func (s *Service) Get(ctx context.Context, table string, read service.Read, rows ...[]byte) ([][]colstore.Cell, error) {
	if len(rows) == 0 {
		return s.Service.Get(ctx, table, read)
	}
	cells := make([][]colstore.Cell, len(rows))
	var turn sync.Mutex
	err := s.divide(ctx, s.node.RetryIdempotent, table, len(rows), func(i int) []byte { return rows[i] }, func(sh share) error {
		read := read
		if read.MaxSize > maxParallelSize {
			turn.Lock()
			defer turn.Unlock()
			read.MaxSize = max(1, read.MaxSize-service.SizeOf(cells...))
		}
		found, err := s.at(sh.owner).Get(ctx, table, read, pick(rows, sh.places)...)
		for i := range found {
			cells[sh.places[i]] = found[i]
		}
		return err
	})
	if err == nil && !read.Admits(service.SizeOf(cells...)) { // each owner has counted only its share
		err = colstore.ErrTooLarge
	}
	if err != nil {
		return nil, err
	}
	return cells, nil
}

// write follows what became of the commits of one call.
type write struct{ begun atomic.Bool }

// note takes an owner's answer to one commit, and returns it as a retry must see it.
func (w *write) note(err error) error {
	switch {
	case err == nil, errors.Is(err, cluster.ErrInterrupted):
		w.begun.Store(true)
	case errors.Is(err, colstore.ErrUnavailable), errors.Is(err, colstore.ErrClosed):
		return fmt.Errorf("%w: %s", colstore.ErrNotOwner, err.Error()) // it did nothing, and will be replaced
	}
	return err
}

// outcome keeps a call that may have left something from passing for one that did nothing.
func (w *write) outcome(err error) error {
	if w.begun.Load() && errors.Is(err, colstore.ErrUnavailable) {
		return fmt.Errorf("%w: the write may or may not have been applied: %s", colstore.ErrInDoubt, err.Error())
	}
	return err
}

// Mutate implements [service.Data]. It takes the steps that one store would, and divides
// each among the owners, so that a mutation which is refused holds up the same others.
func (s *Service) Mutate(ctx context.Context, name string, mutations ...*colstore.Mutation) error {
	table, err := s.table(name)
	if err != nil {
		return err
	}
	var w write
	for commit := range service.Commits(mutations, table.FamilyCount()) {
		if len(commit) > 1 { // no owner may take its part if another will refuse
			if err := table.Validate(commit...); err != nil {
				return err
			}
		}
		err := s.divide(ctx, s.node.Retry, name, len(commit), func(i int) []byte { return commit[i].Row }, func(sh share) error {
			return w.note(s.at(sh.owner).Mutate(ctx, name, pick(commit, sh.places)...))
		})
		if err != nil {
			return w.outcome(err)
		}
	}
	return nil
}

// Apply implements [service.Data].
func (s *Service) Apply(ctx context.Context, table string, check *colstore.Check, m *colstore.Mutation) (result colstore.Result, _ error) {
	var w write
	err := s.retry(ctx, s.node.Retry, table, func(p *colstore.Placement) (err error) {
		owner, _ := p.Owner(table, m.Row)
		result, err = s.at(owner).Apply(ctx, table, check, m)
		return w.note(err)
	})
	return result, w.outcome(err)
}
