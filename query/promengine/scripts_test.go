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
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor/executortest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

// The scripts' expectations hold with start timestamps and delayed name removal
// on. A server has both off, so in that configuration each query must instead
// match Prometheus's engine on Prometheus's TSDB. No script is skipped.
func TestPrometheusScripts(t *testing.T) {
	const onCluster = "on three nodes"
	for name, prepare := range map[string]func(*testing.T) storageOpener{
		"in memory": onOneNode(false), "in files": onOneNode(true), onCluster: onThreeNodes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			open := prepare(t)
			engines := scriptEngines{
				scripts: New(Options{Syntax: promqltest.TestParserOpts, DelayedNameRemoval: true, UseStartTimestamps: true}),
				server:  New(Options{Syntax: promqltest.TestParserOpts}),
			}
			checked := []*Engine{engines.scripts, engines.server}
			if name == onCluster { // the random queries cover a server's settings there, in less time
				engines.server, checked = nil, checked[:1]
			}
			promqltest.RunBuiltinTestsWithStorage(t, engines, func(t testing.TB) storage.Storage {
				s := open(t)
				s.t, s.prometheus = t, openPrometheus(t)
				return s
			})
			for _, engine := range checked {
				stats := engine.Stats()
				t.Logf("%+v", stats)
				if total := stats.Whole + stats.Partial + stats.Plain; stats.Whole <= total/5 || stats.Partial <= total/50 {
					t.Errorf("too few queries used the executor: %+v", stats)
				}
			}
		})
	}
}

// storageOpener returns an empty storage, each time that a script clears its data.
type storageOpener func(testing.TB) *scriptStorage

func onOneNode(flush bool) func(*testing.T) storageOpener {
	return func(*testing.T) storageOpener {
		return func(t testing.TB) *scriptStorage {
			db, store := tsdbtest.OpenWith(t, tsdb.Options{SaltBuckets: 2})
			if !flush {
				store = nil
			}
			return &scriptStorage{Queryable: NewQueryable(db), flushed: store}
		}
	}
}

// onThreeNodes empties one cluster again and again, which is quicker than starting another.
func onThreeNodes(t *testing.T) storageOpener {
	c := executortest.Open(t, Language(), nil)
	t.Cleanup(func() {
		require.Greater(t, min(c.Tasks[1].Load(), c.Tasks[2].Load()), int64(500), "tasks of each peer")
	})
	return func(t testing.TB) *scriptStorage {
		all := labels.MustNewMatcher(labels.MatchRegexp, "__name__", ".*")
		require.NoError(t, c.DBs[0].Delete(t.Context(), column.AllTime(), all))
		return &scriptStorage{Queryable: NewQueryable(c.DBs[0])}
	}
}

// scriptEngines answers with one engine, after checking the other, if there is one.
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
	if e.server == nil {
		return prepare(e.scripts, s)
	}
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
	flushed    *colstore.Store // after each load, unless nil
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
	if err == nil && a.storage.flushed != nil {
		return a.storage.flushed.Flush(ctx)
	}
	return err
}
