package promengine

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/storage"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

// The scripts' expectations hold with start timestamps and delayed name removal
// on. A server has both off, so in that configuration each query must instead
// match Prometheus's engine on Prometheus's TSDB. No script is skipped.
func TestPrometheusScripts(t *testing.T) {
	for name, flush := range map[string]bool{"in memory": false, "in files": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			engines := scriptEngines{
				scripts: New(Options{Syntax: promqltest.TestParserOpts, DelayedNameRemoval: true, UseStartTimestamps: true}),
				server:  New(Options{Syntax: promqltest.TestParserOpts}),
			}
			promqltest.RunBuiltinTestsWithStorage(t, engines, func(t testing.TB) storage.Storage {
				db, store := tsdbtest.OpenWith(t, tsdb.Options{SaltBuckets: 2})
				return &scriptStorage{Queryable: NewQueryable(db), t: t, store: store, flush: flush, prometheus: openPrometheus(t)}
			})
			for _, engine := range []*Engine{engines.scripts, engines.server} {
				stats := engine.Stats()
				t.Logf("%+v", stats)
				if total := stats.Whole + stats.Partial + stats.Plain; stats.Whole <= total/5 || stats.Partial <= total/50 {
					t.Errorf("too few queries used the executor: %+v", stats)
				}
			}
		})
	}
}

// scriptEngines answers with one engine, after checking the other.
type scriptEngines struct{ scripts, server *Engine }

func (e scriptEngines) NewInstantQuery(ctx context.Context, source storage.Queryable, opts promql.QueryOpts, text string, ts time.Time) (promql.Query, error) {
	return e.newQuery(ctx, source, func(engine *Engine, source storage.Queryable) (promql.Query, error) {
		return engine.NewInstantQuery(ctx, source, opts, text, ts)
	})
}

func (e scriptEngines) NewRangeQuery(ctx context.Context, source storage.Queryable, opts promql.QueryOpts, text string, start, end time.Time, step time.Duration) (promql.Query, error) {
	return e.newQuery(ctx, source, func(engine *Engine, source storage.Queryable) (promql.Query, error) {
		return engine.NewRangeQuery(ctx, source, opts, text, start, end, step)
	})
}

func (e scriptEngines) newQuery(ctx context.Context, source storage.Queryable, prepare func(*Engine, storage.Queryable) (promql.Query, error)) (promql.Query, error) {
	s := source.(*scriptStorage)
	ours, err := prepare(e.server, s)
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	theirs := must(prepare(e.server, s.prometheus))
	defer theirs.Close()
	if diff := difference(ours.Exec(ctx), theirs.Exec(ctx)); diff != "" {
		s.t.Errorf("%s, as a server: %s", ours, diff)
	}
	return prepare(e.scripts, s)
}

// scriptStorage reads from a database of ours, and writes to Prometheus's too.
type scriptStorage struct {
	*Queryable
	storage.Appendable     // not used by the scripts
	storage.ChunkQueryable // nor this

	t          testing.TB
	store      *colstore.Store
	flush      bool
	prometheus storage.Storage
}

func (s *scriptStorage) StartTime() (int64, error) { return s.prometheus.StartTime() }
func (s *scriptStorage) Close() error              { return s.prometheus.Close() }

func (s *scriptStorage) AppenderV2(ctx context.Context) storage.AppenderV2 {
	return &scriptAppender{AppenderV2: s.prometheus.AppenderV2(ctx), storage: s, ours: s.db.Appender()}
}

type scriptAppender struct {
	storage.AppenderV2
	storage *scriptStorage
	ours    *tsdb.Appender
}

func (a *scriptAppender) Append(ref storage.SeriesRef, ls labels.Labels, start, at int64, v float64, h *histogram.Histogram, fh *histogram.FloatHistogram, opts storage.AppendV2Options) (storage.SeriesRef, error) {
	if err := appendTo(a.ours, ls, sample{at, start, column.FloatNumber(v), tsdb.Histogram{Int: h, Float: fh}}); err != nil {
		return 0, err
	}
	return a.AppenderV2.Append(ref, ls, start, at, v, h, fh, opts)
}

func (a *scriptAppender) Commit() error {
	defer a.ours.Close()
	ctx := a.storage.t.Context()
	err := errors.Join(a.AppenderV2.Commit(), a.ours.Commit(ctx))
	if err == nil && a.storage.flush {
		return a.storage.store.Flush(ctx)
	}
	return err
}
