package promengine

import "fmt"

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
	switch g.IntN(16) {
	case 15:
		// Adding 0 takes the sign off a zero, which would show in the label.
		return fmt.Sprintf("count_values %s (%q, %s + 0)", g.grouping(), pick(g, "v", "v", "host", "region", "__name__"), g.exact(1))
	case 12, 13, 14:
		return g.ofHistograms()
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

// ofHistograms returns a query of native histograms, some with floats among them.
// It leaves out changes, which in Prometheus can show where a chunk was cut.
func (g generator) ofHistograms() string {
	name := pick(g, "size", "size", "size", "size_float", "size_custom", "queue", "mixed", "mixed", `{__name__=~"size|size_custom",host="0"}`)
	instant, window := name+g.modifiers(), name+"["+g.duration()+"]"+g.modifiers()
	var inner string
	switch g.IntN(8) {
	case 0:
		return pick(g, instant, "timestamp("+instant+")", "count("+instant+")", "histogram_avg("+instant+")", "resets("+window+")")
	case 1:
		inner = pick(g, "rate", "increase", "delta", "irate", "idelta", "last_over_time", "sum_over_time", "avg_over_time") + "(" + window + ")"
	case 2:
		inner = pick(g, "sum ", "avg ") + g.grouping() + " (" + instant + ")"
	case 3:
		inner = pick(g, "rate("+name, "last_over_time(sum(rate("+window+"))") + g.subquery() + ")"
	default:
		inner = "sum " + g.grouping() + pick(g, " (rate(", " (increase(") + window + "))"
	}
	return fmt.Sprintf(pick(g, "%s", "%s", "%s", "%s * 2", "abs(%s)", "quantile(0.5, %s)", "histogram_quantile(0.9137, %s)", "histogram_count(%s)", "histogram_sum(%s)", "histogram_fraction(0, 3, %s)"), inner)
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
	switch g.IntN(11) {
	case 9:
		return fmt.Sprintf(pick(g, "abs(%s)", "ceil(%s)", "floor(%s)", "sqrt(%s)", "exp(%s)", "ln(%s)", "log2(%s)", "log10(%s)", "round(%s)", "round(%s, 0.1)",
			"round(%s, 0)", "clamp(%s, 1, 50)", "clamp(%s, 2, 1)", "clamp(%s, NaN, 1)", "clamp_min(%s, -3)", "clamp_max(%s, 7)", "clamp_max(%s, time())"), inner)
	case 10:
		return fmt.Sprintf("quantile %s (%s, %s)", g.grouping(), pick(g, "0", "0.3", "0.5", "0.99", "1", "2"), inner)
	case 6:
		matching := pick(g, "", "ignoring (Mode)", "on (host)", "on ()")
		return fmt.Sprintf("(%s %s %s %s)", inner, pick(g, "and", "or", "unless"), matching, g.exact(depth-1))
	case 7:
		return fmt.Sprintf(`label_replace(%s, %s)`, inner, pick(g, `"host", "x$1", "region", "(a)"`, `"region", "", "", ""`, `"__name__", "n", "host", "1"`))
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
	return fmt.Sprintf(pick(g, "timestamp(%s)", "sgn(%s)", "absent(%s)", "sort(%s)", `label_replace(%s, "n", "$1", "__name__", "(.*)")`), inner)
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
