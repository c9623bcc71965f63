// Package promengine evaluates PromQL over a tsdb database.
//
// Prometheus's engine parses every query and defines its answer. The parts of
// the expression where the samples are run on the executor, and so do a few
// cheap finishing steps; the engine evaluates whatever is left over their
// results, and is skipped if nothing is.
//
// Invariants:
//   - Which of the two evaluates a node never changes the series, times or
//     annotations of the answer, and changes values only by the order of a sum.
//   - This package raises no PromQL error of its own. A case that could be one,
//     or that it does not model, is declined and so falls to the engine.
package promengine

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/halitedb/halite/tsdb"
)

// The defaults are those of a Prometheus server.
const (
	DefaultTimeout      = 2 * time.Minute
	DefaultLookback     = 5 * time.Minute
	DefaultMaxSamples   = 50_000_000
	DefaultSubqueryStep = time.Minute
)

// Options configures an Engine. The zero value answers as a Prometheus server
// with no flags does.
type Options struct {
	// Timeout bounds the execution of one query.
	Timeout time.Duration
	// LookbackDelta is how far back an instant selector looks for a sample.
	LookbackDelta time.Duration
	// MaxSamples bounds the values that one query holds in memory. Samples that
	// only stream through the executor do not count.
	MaxSamples int
	// Syntax switches on experimental parts of the language.
	Syntax parser.Options
	// DelayedNameRemoval keeps metric names until the last step of a query.
	DelayedNameRemoval bool
	// UseStartTimestamps lets rate and its kin see when a counter began.
	UseStartTimestamps bool
	Logger             *slog.Logger
}

// Engine is a promql.QueryEngine, safe for concurrent use. It uses the executor
// for queries on a Queryable of this package, or on a type that embeds one.
//
// A query's result is valid until its Close, which recycles the memory.
type Engine struct {
	opts  Options
	plain *promql.Engine

	// Queries on our storage that ran without Prometheus's engine, partly on it, and on it alone.
	whole, partial, unaided atomic.Int64
}

var _ promql.QueryEngine = (*Engine)(nil)

// New returns an engine. It holds nothing that needs closing.
func New(opts Options) *Engine {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	opts.LookbackDelta = cmp.Or(opts.LookbackDelta, DefaultLookback)
	opts.MaxSamples = cmp.Or(opts.MaxSamples, DefaultMaxSamples)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	return &Engine{opts: opts, plain: promql.NewEngine(promql.EngineOpts{
		Logger:                   opts.Logger,
		MaxSamples:               opts.MaxSamples,
		Timeout:                  opts.Timeout,
		LookbackDelta:            opts.LookbackDelta,
		NoStepSubqueryIntervalFn: func(int64) int64 { return DefaultSubqueryStep.Milliseconds() },
		EnableAtModifier:         true,
		EnableNegativeOffset:     true,
		EnableDelayedNameRemoval: opts.DelayedNameRemoval,
		UseStartTimestamps:       opts.UseStartTimestamps,
		Parser:                   parser.NewParser(opts.Syntax),
	})}
}

// NewInstantQuery parses a query to be evaluated at ts. opts may be nil.
func (e *Engine) NewInstantQuery(ctx context.Context, source storage.Queryable, opts promql.QueryOpts, text string, ts time.Time) (promql.Query, error) {
	plain, err := e.plain.NewInstantQuery(ctx, source, opts, text, ts)
	if err != nil {
		return nil, err
	}
	return e.accelerate(plain, source, opts), nil
}

// NewRangeQuery parses a query to be evaluated every step from start to end.
// opts may be nil.
func (e *Engine) NewRangeQuery(ctx context.Context, source storage.Queryable, opts promql.QueryOpts, text string, start, end time.Time, step time.Duration) (promql.Query, error) {
	plain, err := e.plain.NewRangeQuery(ctx, source, opts, text, start, end, step)
	if err != nil {
		return nil, err
	}
	return e.accelerate(plain, source, opts), nil
}

func (e *Engine) accelerate(plain promql.Query, source storage.Queryable, opts promql.QueryOpts) promql.Query {
	q := &query{Query: plain, engine: e, startTimestamps: e.opts.UseStartTimestamps}
	if ours, ok := source.(interface{ database() *tsdb.DB }); ok {
		q.db = ours.database()
	}
	if opts != nil && opts.UseStartTimestamps() != nil {
		q.startTimestamps = *opts.UseStartTimestamps()
	}
	return q
}
