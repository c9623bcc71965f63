package colstore

// view is what one reader sees: a layout, and the memtables above it up to a
// sequence number.
type view struct {
	layout         *layout
	active, frozen *memtable
	seq            uint64
}

// viewLocked needs mu, and the caller must release the view's layout.
func (s *Store) viewLocked() (view, error) {
	if s.closed {
		return view{}, ErrClosed
	}
	s.layout.refs.Add(1)
	return view{s.layout, s.active, s.frozen, s.seq}, nil
}

// holdLayout returns the present layout, for the caller to release.
func (s *Store) holdLayout() *layout {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.layout.refs.Add(1)
	return s.layout
}

func (s *Store) view() (view, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.viewLocked()
}

// readView is a view for a client's read. If the run is alive after taking it, no other
// had written to its regions before.
func (s *Store) readView() (view, error) {
	v, err := s.view()
	if err == nil && s.shared != nil {
		if err = s.shared.checkAlive(); err != nil {
			v.layout.release()
		}
	}
	return v, err
}

// currentLayout takes no reference, so the caller must not read its files.
func (s *Store) currentLayout() *layout {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.layout
}
