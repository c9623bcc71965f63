package promengine

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// stoppedIn is where Prometheus's errors say that a query stopped.
const stoppedIn = "query execution"

// query is a parsed query of Prometheus's engine, whose expression it evaluates
// in whole or in part before that engine gets to.
type query struct {
	promql.Query
	engine          *Engine
	db              *tsdb.DB // nil if the storage is not ours, which leaves all to that engine
	startTimestamps bool

	memory memory
	cancel atomic.Pointer[context.CancelFunc]
}

func (q *query) Exec(ctx context.Context) *promql.Result {
	ctx, cancel := context.WithTimeout(ctx, q.engine.opts.Timeout)
	defer cancel()
	q.cancel.Store(&cancel)
	q.memory.init(q.engine.opts.MaxSamples, allowance.Of(ctx))

	statement := q.Statement().(*parser.EvalStmt)
	ev := &evaluation{
		ctx:             ctx,
		db:              q.db,
		memory:          &q.memory,
		lookback:        statement.LookbackDelta,
		keepsNames:      q.engine.opts.DelayedNameRemoval,
		startTimestamps: q.startTimestamps,
	}
	value, err := ev.evaluate(statement)
	// Kernels cut their work short when the context ends, without an error.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		if crash, ok := errors.AsType[*executor.PanicError](err); ok {
			q.engine.opts.Logger.Error("query panicked", "query", q.String(), "panic", crash.Value, "stack", string(crash.Stack))
		}
		return &promql.Result{Err: queryError(err)}
	}
	if value != nil {
		q.engine.whole.Add(1)
		return &promql.Result{Value: value, Warnings: ev.annotations()}
	}

	if len(ev.substitutes) > 0 {
		q.engine.partial.Add(1)
	} else if q.db != nil {
		q.engine.unaided.Add(1)
	}
	if ctx, err = ev.handOver(statement); err != nil {
		return &promql.Result{Err: err}
	}
	result := q.Query.Exec(ctx)
	if result.Err == nil {
		notes := ev.annotations()
		result.Warnings = notes.Merge(result.Warnings)
	} else if ctx.Err() != nil {
		// The engine passes on the context's own error from some places.
		result.Err = queryError(ctx.Err())
	}
	return result
}

func (q *query) Cancel() {
	if cancel := q.cancel.Load(); cancel != nil {
		(*cancel)()
	}
}

func (q *query) Close() {
	q.Query.Close()
	q.memory.release()
}

// queryError gives an error the type by which Prometheus's API picks a status.
func queryError(err error) error {
	switch {
	case err == nil, errors.Is(err, errTooManySamples), errors.Is(err, allowance.ErrExceeded):
		return err
	case errors.Is(err, context.Canceled):
		return promql.ErrQueryCanceled(stoppedIn)
	case errors.Is(err, context.DeadlineExceeded):
		return promql.ErrQueryTimeout(stoppedIn)
	}
	return promql.ErrStorage{Err: err}
}

// evaluate returns the statement's value, or nil if it leaves the statement,
// with what it could evaluate substituted, to Prometheus's engine.
func (ev *evaluation) evaluate(statement *parser.EvalStmt) (value parser.Value, err error) {
	defer func() {
		if v := recover(); v != nil {
			value, err = nil, &executor.PanicError{Value: v, Stack: debug.Stack()}
		}
	}()
	instant := statement.Interval == 0 && statement.Start.Equal(statement.End)
	start, end, step := statement.Start.UnixMilli(), statement.End.UnixMilli(), statement.Interval.Milliseconds()
	if instant {
		step = 1
	}
	// The engine goes by nanoseconds, which overflow, and round the other way before 1970.
	if ev.db == nil || step <= 0 || start != statement.Start.UnixNano()/1e6 || end != statement.End.UnixNano()/1e6 {
		return nil, nil
	}

	v, err := ev.plan(&statement.Expr, window.NewGrid(start, end, step))
	if v == nil {
		return nil, err
	}
	if err = ev.collect(v); err == nil && ev.keepsNames && v.dropsName {
		err = v.stripNames()
	}
	switch {
	case errors.Is(err, errDeclined):
		return nil, ev.substitute(&statement.Expr, v)
	case err != nil:
		return nil, err
	case instant:
		return instantResult(v), nil
	}
	matrix := ev.matrix(v)
	slices.SortFunc(matrix, func(a, b promql.Series) int { return labels.Compare(a.Metric, b.Metric) })
	return matrix, nil
}

func instantResult(v *vector) promql.Vector {
	result := make(promql.Vector, len(v.rows))
	for i, row := range v.rows {
		result[i] = promql.Sample{Metric: v.labels[i], T: v.grid.Start, F: row.Values[0], DropName: v.dropsName}
	}
	return result
}

// matrix returns a collected vector in Prometheus's form.
func (ev *evaluation) matrix(v *vector) promql.Matrix {
	result := make(promql.Matrix, len(v.rows))
	for i, row := range v.rows {
		points, n, t := ev.memory.points.take(len(row.Values)), 0, v.grid.Time(row.First)
		for _, f := range row.Values {
			if !window.IsAbsent(f) {
				points[n] = promql.FPoint{T: t, F: f}
				n++
			}
			t += v.grid.Step
		}
		result[i] = promql.Series{Metric: v.labels[i], Floats: points[:n], DropName: v.dropsName}
	}
	return result
}
