package colstore

// Handle names a track of a packed family, for Batch.Append. It holds no pointer
// and needs no release, so millions can live in a flat array. It stays valid
// across flushes and splits, and many goroutines may append through it.
//
// The store writes into a Handle during Commit. So once used it must not be
// copied or overwritten while a commit may be running; make a new one instead.
type Handle struct {
	key    [maxTrackKey]byte
	family uint32 // the family's ID, over the key's length
	// The track is known in this log by this number. Guarded by logMu.
	log, number uint32
}

// Handle returns a handle for the track with this key.
func (f *Family) Handle(trackKey []byte) (Handle, error) {
	if err := f.checkTrackKey(trackKey); err != nil {
		return Handle{}, err
	}
	h := Handle{family: f.id<<keyLenBits | uint32(len(trackKey))}
	copy(h.key[:], trackKey)
	return h, nil
}

const keyLenBits = 5

// Key returns the track's key. The caller must not change it.
func (h *Handle) Key() []byte {
	n := h.family % (1 << keyLenBits)
	return h.key[:n:n]
}

func (h *Handle) familyID() uint32 { return h.family >> keyLenBits }

func (f *Family) checkTrackKey(key []byte) error {
	switch p := f.packing; {
	case p == nil:
		return invalid("family %q is not packed", f.name)
	case len(key) != p.trackKeyLen():
		return invalid("a track key of %d bytes: family %q needs %d", len(key), f.name, p.trackKeyLen())
	}
	return nil
}

func (s *Store) familyOf(h *Handle) (*Family, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	f := s.layout.families[h.familyID()]
	if f == nil {
		return nil, invalid("a handle that this store did not make, or whose family has ended")
	}
	return f, f.checkTrackKey(h.Key())
}
