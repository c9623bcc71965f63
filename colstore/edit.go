package colstore

import (
	"context"
	"errors"
	"slices"
)

var (
	// errStale means that other runs have changed what some work was based on.
	errStale = errors.New("another node changed the manifest meanwhile")
	// errUnchanged ends an edit that finds nothing to do. The edit succeeds.
	errUnchanged = errors.New("nothing to change")
)

// unlessStale is for work that is simply planned again.
func unlessStale(err error) error {
	if errors.Is(err, errStale) {
		return nil
	}
	return err
}

// edit makes a changed layout durable, then installs it. change may replace entries of
// next's tables and snapshots, and in a shared store may be called again with a newer
// one. installed, if not nil, runs in the same hold of mu.
func (s *Store) edit(change func(next *layout) error, installed func()) error {
	s.editMu.Lock()
	defer s.editMu.Unlock()
	if s.shared != nil {
		return s.editShared(change, installed)
	}
	old, next := s.layout, s.layout.clone()
	if err := change(next); err != nil {
		return err
	}
	if err := s.writeManifest(next); err != nil {
		return err
	}
	old.refs.Add(1)
	defer old.release()
	s.install(next, installed)
	for file := range old.files {
		if _, kept := next.files[file]; !kept {
			file.obsolete.Store(true)
		}
	}
	return nil
}

// install makes a durable layout the present one. It needs editMu.
func (s *Store) install(next *layout, installed func()) {
	old := s.layout
	next.seal()
	var placement *Placement
	if shared := s.shared; shared != nil {
		if d := shared.leaving; d != nil && d.until > 0 && d.until <= next.version {
			shared.leaving = nil
		}
		placement, next.access = next.placement(), map[*Table]*access{}
		for table, t := range next.tables {
			next.access[table] = s.accessTo(table, t)
		}
	}
	s.mu.Lock()
	s.layout = next
	s.placement.Store(placement)
	s.active.follow(next)
	for table, after := range next.tables {
		if before := old.tables[table]; before != nil && slices.Equal(before.families, after.families) {
			inheritLoads(before, after)
		}
	}
	if s.frozen != nil && next.isFlushed(s.frozen.number) {
		s.dropFrozen()
	}
	if installed != nil {
		installed()
	}
	s.mu.Unlock()
	old.release()
	if next.version > old.version && s.shared.Edited != nil {
		s.shared.Edited(next.version)
	}
}

// reinstall applies a change in what the store may do with its regions. It needs editMu.
func (s *Store) reinstall() { s.install(s.layout.clone(), nil) }

// editLock is a mutex whose wait a context can end.
type editLock chan struct{}

func (l editLock) Lock()   { l <- struct{}{} }
func (l editLock) Unlock() { <-l }

func (l editLock) lock(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
