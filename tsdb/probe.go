package tsdb

import (
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// sampleProbe lets the index ask a Reader for samples, expired or not.
type sampleProbe struct{ *Reader }

func (db *DB) openProbe() (index.Probe, error) {
	r, err := db.newReader(column.AllTime(), nil)
	if err != nil {
		return nil, err
	}
	return sampleProbe{r}, nil
}

// HasSample counts exemplars too, as presence does.
func (p sampleProbe) HasSample(key index.Key, span column.Span) (bool, error) {
	series := &Series{Key: key}
	p.SetSpan(span)
	err := p.readTrack(ReadSamples, series, &p.beside)
	if err == nil && p.beside.Len() == 0 {
		err = p.readTrack(ReadExemplars, series, &p.beside)
	}
	return p.beside.Len() > 0, err
}
