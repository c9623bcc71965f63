package export

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

const (
	// A walk lists the series of one day at a time, and reads one window of one series.
	windowMillis = 2 * 3600 * 1000
	dayMillis    = 12 * windowMillis

	// A day with this many series is listed a metric at a time.
	manySeries = 100_000
)

// A walk visits a selection by day, metric, labels and time. Taking days in turn
// also lets an import fill the store's time windows one after another.
type walk struct {
	db        *tsdb.DB
	span      column.Span
	selectors [][]*labels.Matcher
	out       *dump.Writer

	manySeries int
	metrics    map[string]bool // those that were written; nil if all metadata is wanted
	samples    tsdb.Samples
	starts     []int64
}

func newWalk(db *tsdb.DB, s selection, out *dump.Writer) *walk {
	w := &walk{db: db, selectors: s.selectors, out: out, manySeries: manySeries}
	w.span = s.span.Intersect(column.Span{From: tsdb.MinTime, To: tsdb.MaxTime})
	if len(s.selectors) == 0 {
		w.selectors = [][]*labels.Matcher{nil}
	} else {
		w.metrics = map[string]bool{}
	}
	return w
}

func (w *walk) run(ctx context.Context) error {
	days, err := w.db.Stretches(ctx, w.span, dayMillis, w.selectors...)
	for i := 0; i < len(days) && err == nil; i++ {
		err = w.writeDay(ctx, days[i])
	}
	if err != nil {
		return err
	}
	if err := w.writeMetadata(ctx); err != nil {
		return err
	}
	return w.db.EachNote(ctx, func(note tsdb.Note) error {
		if w.wants(note) {
			w.out.Note(note)
		}
		return w.out.Err()
	})
}

// errManySeries is writeSelected's refusal to list more than it was allowed.
var errManySeries = errors.New("many series")

func (w *walk) writeDay(ctx context.Context, day column.Span) error {
	if err := w.writeSelected(ctx, day, w.manySeries, w.selectors); !errors.Is(err, errManySeries) {
		return err
	}
	metrics, err := w.db.LabelValues(ctx, day, model.MetricNameLabel)
	for i := 0; i < len(metrics) && err == nil; i++ {
		selectors := slices.Clone(w.selectors)
		for j, matchers := range selectors {
			selectors[j] = append(slices.Clip(matchers), labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, metrics[i]))
		}
		err = w.writeSelected(ctx, day, 0, selectors)
	}
	return err
}

// writeSelected writes a day of some series, if there are fewer than limit or that is 0.
func (w *walk) writeSelected(ctx context.Context, day column.Span, limit int, selectors [][]*labels.Matcher) error {
	var series []tsdb.Series
	for _, matchers := range selectors {
		more, err := w.db.SeriesIn(ctx, day, limit, matchers...)
		if err != nil {
			return err
		}
		if series = promkit.Union(series, more); limit > 0 && len(series) >= limit {
			return errManySeries
		}
	}
	if len(series) == 0 {
		return nil
	}
	windows, err := w.db.Stretches(ctx, day, windowMillis, selectors...)
	if err != nil || len(windows) == 0 {
		return err
	}
	return w.writeSeries(ctx, series, windows)
}

func metricOf(s *tsdb.Series) string { return s.Labels.Get(model.MetricNameLabel) }

func (w *walk) writeSeries(ctx context.Context, series []tsdb.Series, windows []column.Span) error {
	slices.SortFunc(series, func(a, b tsdb.Series) int {
		return cmp.Or(strings.Compare(metricOf(&a), metricOf(&b)), labels.Compare(a.Labels, b.Labels))
	})

	reader, err := w.db.NewReader(w.span)
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.Expect(ctx, series, tsdb.ReadSamples|tsdb.ReadHistograms|tsdb.ReadStarts|tsdb.ReadExemplars, windows...)
	for i := range series {
		for _, window := range windows {
			reader.SetSpan(window)
			if err := w.writeWindow(reader, &series[i]); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) writeWindow(reader *tsdb.Reader, s *tsdb.Series) error {
	if err := reader.Read(s, &w.samples); err != nil {
		return err
	}
	histograms, err := reader.Histograms(s, &w.samples)
	if err != nil {
		return err
	}
	if w.starts, err = reader.Starts(s, &w.samples, w.starts[:0]); err != nil {
		return err
	}
	w.out.Samples(s.Labels, &dump.Samples{Run: w.samples.Run, Histograms: histograms, Starts: w.starts})
	written := w.samples.Len()
	err = reader.EachExemplar(s, func(e exemplar.Exemplar) error {
		written++
		w.out.Exemplar(s.Labels, e)
		return w.out.Err()
	})
	if err != nil {
		return err
	}
	w.out.EndExemplars()
	if w.metrics != nil && written > 0 {
		w.metrics[metricOf(s)] = true
	}
	return w.out.Err()
}

// familySuffixes are what a series' name may add to the name that metadata goes by.
var familySuffixes = []string{"", "_total", "_bucket", "_sum", "_count", "_created", "_info", "_gsum", "_gcount"}

func (w *walk) writeMetadata(ctx context.Context) error {
	for m, err := range w.db.EachMetadata(ctx, "") {
		if err != nil {
			return err
		}
		if w.metrics == nil || slices.ContainsFunc(familySuffixes, func(suffix string) bool { return w.metrics[m.Metric+suffix] }) {
			w.out.Metadata(m)
		}
	}
	return nil
}

// wants reports whether a note is about what was selected.
func (w *walk) wants(note tsdb.Note) bool {
	selected := func(series labels.Labels) bool {
		return slices.ContainsFunc(w.selectors, func(all []*labels.Matcher) bool { return labels.Selector(all).Matches(series) })
	}
	switch n := note.(type) {
	case *tsdb.Annotation:
		return n.Start <= w.span.To && max(n.Start, n.End) >= w.span.From && selected(n.Series)
	case *tsdb.SeriesMeta:
		return selected(n.Series)
	case *tsdb.NameMeta:
		return w.metrics == nil || n.Kind == tsdb.MetricName && w.metrics[n.Name]
	}
	return false
}
