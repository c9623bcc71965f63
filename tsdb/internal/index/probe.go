package index

import "github.com/halitedb/halite/colstore/column"

// Probe looks at the samples themselves, to settle a window that a cut-off or a
// deletion divides.
type Probe interface {
	HasSample(key Key, span column.Span) (bool, error)
	Close()
}

// prober opens a Probe when it is first needed.
type prober struct{ probe Probe }

// hasSample reports whether a series has a sample in any of the spans.
func (p *prober) hasSample(v volumeView, slot uint16, spans ...column.Span) (found bool, err error) {
	if p.probe == nil {
		if p.probe, err = v.bucket.index.openProbe(); err != nil {
			return false, err
		}
	}
	page, err := v.page(v.first + uint64(slot-slot%pageSize))
	if err != nil {
		return false, err
	}
	key := Key{v.first + uint64(slot), page.metric(int(slot % pageSize)), v.bucket.salt}
	for i := 0; i < len(spans) && !found && err == nil; i++ {
		if !spans[i].IsEmpty() {
			found, err = p.probe.HasSample(key, spans[i])
		}
	}
	return found, err
}

func (p *prober) close() {
	if p.probe != nil {
		p.probe.Close()
	}
}
