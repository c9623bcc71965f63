package promengine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

const (
	minute = 60_000
	hour   = 60 * minute
)

func TestExecutorMatchesPlainEngine(t *testing.T) {
	const seeds, queries = 4, 400
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			db, store := tsdbtest.Open(t)
			engine := New(Options{
				DelayedNameRemoval: seed%2 == 1,
				Syntax:             parser.Options{EnableExperimentalFunctions: true, EnableBinopFillModifiers: true},
			})
			g.load(t, db, "a", "b")
			answered := 0
			for i := range queries {
				switch i {
				case queries / 3:
					if err := store.Flush(t.Context()); err != nil {
						t.Fatal(err)
					}
				case 2 * queries / 3:
					g.load(t, db, "b") // interleaves with flushed samples
				}
				answered += min(1, compareWithPlain(t, engine, db, g.request()))
			}
			stats := engine.Stats()
			if answered < queries/2 || stats.Whole < queries/2 || stats.Partial < queries/20 {
				t.Errorf("of %d queries only %d had an answer, or too few used the executor: %+v", queries, answered, stats)
			}
		})
	}
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// load writes irregular series from 90 minutes before midnight to 90 after.
func (g generator) load(t *testing.T, db *tsdb.DB, regions ...string) {
	for _, region := range regions {
		for host := range 4 {
			times := g.times()
			series := func(name string, next func(float64) column.Number, extra ...string) {
				if g.IntN(3) == 0 {
					times = g.times()
				}
				ls := labels.FromStrings(append(extra, "__name__", name, "region", region, "host", strconv.Itoa(host))...)
				write(t, db, ls, g.samples(times, next))
			}
			series("events_total", g.counter(func() float64 { return float64(g.IntN(50)) }))
			series("seconds", g.counter(g.Float64), "Mode", pick(g, "user", "idle"))
			series("level", func(v float64) column.Number { return column.IntNumber(int64(v) + g.Int64N(5) - 2) })
			series("wild", func(v float64) column.Number {
				if g.IntN(25) == 0 {
					return column.FloatNumber(pick(g, math.NaN(), math.Inf(1), math.Inf(-1), 0, 1e15, -1e15))
				}
				return column.FloatNumber(pick(g, v, g.NormFloat64(), g.NormFloat64()*1e3))
			})
			for i, le := range []string{"0.1", "1", "10", "+Inf"} {
				pace := float64((i + 1) * (host + 1))
				ls := labels.FromStrings("__name__", "latency_bucket", "region", region, "host", strconv.Itoa(host), "le", le)
				var run column.Run
				for _, at := range times {
					run.Append(at, column.FloatNumber(pace*float64(at-midnight+2*hour)))
				}
				write(t, db, ls, run)
			}
		}
	}
}

func (g generator) counter(rise func() float64) func(float64) column.Number {
	return func(v float64) column.Number {
		if g.IntN(40) == 0 {
			v = 0
		}
		return column.FloatNumber(v + rise())
	}
}

func (g generator) times() (times []int64) {
	interval, jitter := pick[int64](g, 15_000, 30_000, minute, 4*minute), pick[int64](g, 1, 1, 20, 10_000)
	from, to := midnight-pick[int64](g, 90, 90, 60, 10)*minute, midnight+pick[int64](g, 90, 90, 60, 0)*minute
	for at := from; at <= to; at += interval {
		if g.IntN(80) == 0 {
			at += g.Int64N(30) * interval
		}
		times = append(times, at+g.Int64N(jitter))
	}
	return times
}

func (g generator) samples(times []int64, next func(previous float64) column.Number) (run column.Run) {
	var n column.Number
	for _, at := range times {
		if g.IntN(60) == 0 {
			run.Append(at, column.Number{Bits: value.StaleNaN})
			continue
		}
		n = next(n.Float())
		run.Append(at, n)
	}
	return run
}

func (g generator) request() request {
	r := request{text: g.expr(), start: midnight + (g.Int64N(160)-100)*minute + pick[int64](g, 0, 0, 1, -1, 7_777)}
	if g.IntN(4) > 0 {
		r.step = pick[int64](g, 7_001, 15_000, minute, 5*minute, 17*minute)
		r.end = r.start + g.Int64N(40)*r.step + pick[int64](g, 0, 999)
	} else if g.IntN(10) == 0 {
		r.text = "(" + r.text + ")[20m:3m]"
	}
	return r
}

// expr returns a query. The order of a sum may change its last bits, so nothing
// that magnifies them, such as a comparison or a difference, goes above one.
func (g generator) expr() string {
	switch g.IntN(12) {
	case 0, 1, 2:
		return g.exact(2)
	case 3, 4, 5:
		return g.aggregation()
	case 6:
		return g.aggregation() + pick(g, " / ", " * ", " or ", " / on () group_left () ", " unless ") + g.aggregation()
	case 7:
		return fmt.Sprintf(pick(g, "abs(%s)", "vector(scalar(%s))", "-%s * 8", "absent(%s)", "timestamp(%s)", "quantile(0.3, %s)"), g.aggregation())
	case 8:
		return pick(g, "max", "last", "count") + "_over_time(" + g.aggregation() + g.subquery() + ")"
	case 9:
		return fmt.Sprintf("histogram_quantile(%s, %s(rate(latency_bucket[%s])))",
			pick(g, "0.5", "0.93", "1", "2"), pick(g, "", "sum by (le) ", "sum without (host) ", "sum by (host) "), g.duration())
	}
	// Ties fall by the order of series, which the plain engine keeps only here.
	return fmt.Sprintf("%s %s (%s, %s)", pick(g, "topk", "bottomk"), g.grouping(), pick(g, "1", "3", "5.5", "100", "0", "scalar(count(level))"),
		pick(g, g.exact(0), g.exact(0), "max by (host) (level)"))
}

func (g generator) aggregation() string {
	if g.IntN(5) == 0 {
		// Above an operator, the plain engine's own rounding varies from run to run.
		return fmt.Sprintf("%s %s (%s)", pick(g, "stddev", "stdvar"), g.grouping(), g.exact(0))
	}
	return fmt.Sprintf("%s %s (%s)", pick(g, "sum", "sum", "avg", "min", "max", "count", "group"), g.grouping(), g.exact(1))
}

func (g generator) grouping() string {
	return pick(g, "", "by (region)", "by (host, Mode)", "by (__name__)", "without (host)", "without ()", "by (none)")
}

// exact returns an expression whose values must agree to the last bit.
func (g generator) exact(depth int) string {
	if depth == 0 || g.IntN(3) == 0 {
		if g.IntN(4) == 0 {
			return g.selector("")
		}
		return g.rangeCall(g.selector("[" + g.duration() + "]"))
	}
	inner := g.exact(depth - 1)
	op := pick(g, "+", "-", "*", "/", "%", "^", "atan2", ">", "<=", "!=", "== bool", "< bool")
	switch g.IntN(7) {
	case 0, 1:
		return g.rangeCall("(" + inner + ")" + g.subquery())
	case 2:
		return fmt.Sprintf(pick(g, "(%s %s 2)", "((1+2) %[2]s %[1]s)", "(-%s %s 0.5)", "(%s %s time())"), inner, op)
	case 3:
		return fmt.Sprintf("(%s %s %s %s)", inner, op, pick(g, "", "ignoring (Mode)", "on (host, region)", "fill (1)"), g.exact(depth-1))
	case 4:
		return fmt.Sprintf(pick(g, "(%s %s on (host) group_left (kind) %s)", "(%[3]s %[2]s on (host) group_right () %[1]s)"),
			inner, op, pick(g, "max by (host) (level)", `level{region="a"}`, `label_replace(min by (host) (level), "kind", "x", "", "")`))
	case 5:
		return fmt.Sprintf("%s %s (%s)", pick(g, "min", "max", "count"), g.grouping(), inner)
	}
	return fmt.Sprintf(pick(g, "timestamp(%s)", "ceil(%s)", "absent(%s)", "sort(%s)", `label_replace(%s, "n", "$1", "__name__", "(.*)")`), inner)
}

func (g generator) rangeCall(arg string) string {
	switch g.IntN(8) {
	case 0, 1, 2:
		return pick(g, "rate", "rate", "increase", "delta", "irate", "idelta") + "(" + arg + ")"
	case 3:
		return fmt.Sprintf(pick(g, "resets(%s)", "changes(%s)", "deriv(%s)", "predict_linear(%s, 600)"), arg)
	case 4:
		return fmt.Sprintf("quantile_over_time(%s, %s)", pick(g, "0", "0.25", "0.5", "0.99", "1", "-1"), arg)
	case 5:
		return pick(g, "first", "last", "count", "present", "absent", "stddev", "stdvar", "mad", "ts_of_max", "ts_of_min", "ts_of_first", "ts_of_last") + "_over_time(" + arg + ")"
	}
	return pick(g, "sum", "avg", "min", "max") + "_over_time(" + arg + ")"
}

func (g generator) selector(width string) string {
	return pick(g, "events_total", "events_total", "seconds", "seconds", "level", "level", "wild", "wild", `wild{region="b"}`,
		`{__name__=~"level|seconds"}`, `{__name__=~"level|wild",host="1"}`, "missing") + width + g.modifiers()
}

func (g generator) subquery() string {
	return "[" + g.duration() + ":" + pick(g, "", "30s", "47s", "5m") + "]" + g.modifiers()
}

func (g generator) duration() string { return pick(g, "15s", "1m", "5m", "5m", "5m", "12m30s", "1h") }

func (g generator) modifiers() (text string) {
	if g.IntN(8) == 0 {
		text = " @ " + pick(g, "start()", "end()", fmt.Sprint(midnight/1000), fmt.Sprint(midnight/1000+3600, ".001"))
	}
	if g.IntN(5) == 0 {
		text += " offset " + pick(g, "1ms", "3m", "1h", "-5m", "-1m")
	}
	return text
}
