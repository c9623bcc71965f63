package tsdb

import (
	"context"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// History tells how far the stored data of an Appender's series reaches. It
// reads a series once, or twice if asked about times out of order, and does not
// see what is committed afterwards. It is valid for as long as the Refs are.
type History struct {
	appender *Appender
	reader   *Reader // opened when first needed
	samples  Samples
	known    map[historyKey]reach
}

// historyKey is the same for all of a series' Refs.
type historyKey struct {
	entry     *activeEntry
	labelSet  string // if entry is nil
	exemplars bool
}

// reach is the newest time stored at or after from, or math.MinInt64.
type reach struct{ from, newest int64 }

// History returns a History of a's series. Close it when done.
func (a *Appender) History() *History {
	return &History{appender: a, known: map[historyKey]reach{}}
}

// Reaches reports whether the series has a sample or histogram at or after t.
// If exemplars is set, it looks for an exemplar instead.
func (h *History) Reaches(ctx context.Context, ref Ref, t int64, exemplars bool) (_ bool, err error) {
	t = min(max(t, MinTime), MaxTime)
	key := historyKey{entry: h.appender.entries[ref], exemplars: exemplars}
	if key.entry == nil {
		u := &h.appender.unknown
		i, _ := slices.BinarySearch(u.refs, ref)
		key.labelSet = string(u.requests[i].Labels)
	}
	r, asked := h.known[key]
	if !asked || t < r.from && r.newest < r.from {
		if r.from = t; asked {
			r.from = MinTime
		}
		if r.newest, err = h.newest(ctx, ref, column.Span{From: r.from, To: MaxTime}, exemplars); err != nil {
			return false, err
		}
		h.known[key] = r
	}
	return r.newest >= t, nil
}

func (h *History) newest(ctx context.Context, ref Ref, span column.Span, exemplars bool) (int64, error) {
	db := h.appender.db
	s, err := h.find(ctx, ref, span)
	if s == nil {
		return math.MinInt64, err
	}
	if h.reader == nil {
		if h.reader, err = db.NewReader(column.Span{From: MinTime, To: MaxTime}); err != nil {
			return 0, err
		}
	}
	r, run := h.reader, &h.samples.Run
	if exemplars {
		r.SetSpan(column.Span{From: MinTime, To: MaxTime}) // the family is opened for the span of its first read
		run, err = &r.beside, r.readBeside(&r.exemplarTimes, db.exemplarTimes, s)
	} else {
		r.SetSpan(span)
		err = r.Read(s, &h.samples)
	}
	if err != nil || run.Len() == 0 {
		return math.MinInt64, err
	}
	return run.Times[run.Len()-1], nil
}

// find may return nil for a series that has nothing in span.
func (h *History) find(ctx context.Context, ref Ref, span column.Span) (*Series, error) {
	ls, err := h.appender.labelsOf(ref)
	if err != nil {
		return nil, err
	}
	if entry := h.appender.entries[ref]; entry != nil {
		return &Series{Labels: ls, Key: entry.key()}, nil
	}
	var matchers []*labels.Matcher
	ls.Range(func(l labels.Label) {
		matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, l.Name, l.Value))
	})
	found, err := h.appender.db.Select(ctx, span, matchers...)
	if i := slices.IndexFunc(found, func(s Series) bool { return labels.Equal(s.Labels, ls) }); i >= 0 {
		return &found[i], nil
	}
	return nil, err
}

// Close releases the files that the History holds open.
func (h *History) Close() {
	if h.reader != nil {
		h.reader.Close()
	}
}
