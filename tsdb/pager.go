package tsdb

import (
	"bytes"
	"context"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/wire"
)

// pager holds a few samples of each of many foreign series that are read side by
// side. When one runs out, it fetches the next page of all that have.
type pager struct {
	series    []Series
	positions map[index.Key]int
	pages     []page // by series
	end       int64
	pageLen   int
	size      int // of all pages, which the allowance is charged
}

type page struct {
	encoded []byte // an excerpt, or nil before the first
	span    column.Span
	unread  bool
}

// ExpectPages is Expect for a caller that walks all the series side by side through
// the Reader's present span, and asks [Reader.Page] before each read. The Reader
// then holds up to pageLen samples of each.
func (r *Reader) ExpectPages(ctx context.Context, series []Series, parts Parts, pageLen int) {
	if f := r.fetcher; f != nil {
		f.expect(ctx, parts)
		f.pager = &pager{series: series, positions: positionsOf(series), pages: make([]page, len(series)), end: r.span.To, pageLen: pageLen}
	}
}

// Page returns the span from a time on in which a series of another node can now be
// read without a call. It is empty if the series can be read in any span as cheaply.
func (r *Reader) Page(s *Series, from int64) (column.Span, error) {
	f := r.fetcher
	if f.isHere(s) || f.pager == nil {
		return column.NoTime(), nil
	}
	i, ok := f.pager.positions[s.Key]
	if !ok || from > f.pager.end {
		return column.NoTime(), nil
	}
	p := &f.pager.pages[i]
	if p.encoded == nil || !p.span.Contains(from) {
		if err := f.pager.refill(f, i, from); err != nil {
			return column.NoTime(), err
		}
	}
	p.unread = false
	return column.Span{From: from, To: p.span.To}, f.expected.decode(s.Key, f.parts, p.encoded)
}

// refill fetches the page of series first that begins at a time, and those that the
// following series are likely to need when they reach that time.
func (p *pager) refill(f *fetcher, first int, from int64) error {
	q := excerptRequest{parts: f.parts, budget: 2 * batchBudget(f.ctx), page: p.pageLen}
	var refilled []*page
	for n := 0; n < len(p.series) && len(refilled) < maxBatchItems; n++ {
		i := (first + n) % len(p.series)
		old, start := &p.pages[i], from
		if n > 0 && old.encoded != nil {
			// The series are nearly level, so half a page before is early enough.
			start = max(from, MinTime) - (min(old.span.To, MaxTime)-max(old.span.From, MinTime))/2
			if old.span.To >= p.end || old.unread && old.span.To >= start {
				continue
			}
			start = max(start, old.span.To+1)
		}
		if !f.isHere(&p.series[i]) {
			refilled, q.items = append(refilled, old), append(q.items, excerptItem{p.series[i].Key, column.Span{From: start, To: p.end}})
		}
	}
	excerpts, size, err := q.fetch(f.ctx, f.db)
	if err != nil {
		return err
	}
	before := p.size
	for i, encoded := range excerpts {
		if encoded != nil {
			p.size += len(encoded) - len(refilled[i].encoded)
			span := column.Span{From: q.items[i].span.From, To: wire.NewDecoder(encoded).Span().To}
			*refilled[i] = page{bytes.Clone(encoded), span, true} // a copy, or it would keep the whole reply
		}
	}
	return allowance.Of(f.ctx).Spend(p.size - before - size)
}
