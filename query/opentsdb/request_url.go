package opentsdb

import (
	"cmp"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// maxOptions bounds the parts between the aggregator and the metric.
const maxOptions = 3

// A metricCheck reports whether a metric of that name exists.
type metricCheck func(name string) (bool, error)

// parseURL reads the query string of a GET. A flag counts by its presence.
func parseURL(args *fasthttp.Args, isMetric metricCheck) (*request, error) {
	r := &request{
		start:        string(args.Peek("start")),
		end:          string(args.Peek("end")),
		timezone:     cmp.Or(string(args.Peek("timezone")), string(args.Peek("tz"))),
		useCalendar:  args.Has("use_calendar"),
		milliseconds: args.Has("ms"),
		showQuery:    args.Has("show_query"),
		showStats:    args.Has("show_stats"),
		showSummary:  args.Has("show_summary"),
		showTSUIDs:   args.Has("show_tsuids"),

		noAnnotations:     args.Has("no_annotations"),
		globalAnnotations: args.Has("global_annotations"),
	}
	byTSUID, texts := args.PeekMulti("tsuid"), args.PeekMulti("m")
	if len(byTSUID)+len(texts) > maxSubQueries {
		return nil, errTooManySubQueries
	}
	for _, text := range byTSUID {
		sub, err := parseSubQuery(string(text), func(string) (bool, error) { return false, nil })
		if err != nil {
			return nil, err
		}
		sub.metric, sub.tsuids = "", strings.Split(sub.metric, ",")
		r.subQueries = append(r.subQueries, sub)
	}
	for _, text := range texts {
		sub, err := parseSubQuery(string(text), isMetric)
		if err != nil {
			return nil, err
		}
		r.subQueries = append(r.subQueries, sub)
	}
	return r, nil
}

// parseSubQuery reads AGGREGATOR:[OPTION:]...METRIC[{GROUPING FILTERS}][{FILTERS}].
//
// OpenTSDB ignores an unknown option, but Prometheus's names may hold colons.
// So an unknown option starts the metric's name if such a metric exists.
func parseSubQuery(text string, isMetric metricCheck) (s subQuery, err error) {
	var rest string
	if s.aggregator, rest, _ = strings.Cut(text, ":"); rest == "" {
		return s, eval.Invalidf("Invalid parameter m=%s: expected AGGREGATOR:[OPTION:]...METRIC[{FILTERS}]", text)
	}
	for options := 0; ; options++ {
		s.metric, _, _ = strings.Cut(rest, "{")
		option, after, more := strings.Cut(rest, ":")
		if !more || len(option) > len(s.metric) && !strings.EqualFold(s.metric, "rate") {
			break // the colon, if any, is in a filter
		}
		known, err := s.setOption(option)
		if !known {
			if known, err = isMetric(s.metric); known {
				break
			}
		}
		if err != nil {
			return s, err
		}
		if options == maxOptions {
			return s, eval.Invalidf("Invalid parameter m=%s: more than %d options, or no such metric", text, maxOptions)
		}
		rest = after
	}
	rest = rest[len(s.metric):]
	for _, groupBy := range []bool{true, false} {
		if strings.HasPrefix(rest, "{") && err == nil {
			rest, err = s.parseFilters(rest[1:], groupBy)
		}
	}
	if rest != "" && err == nil {
		err = eval.Invalidf("Invalid parameter m=%s: unexpected %s after the filters", text, rest)
	}
	return s, err
}

func (s *subQuery) setOption(option string) (known bool, err error) {
	lower := strings.ToLower(option)
	switch {
	case strings.IndexAny(option, "0123456789") == 0:
		s.downsample = option
	case lower == "rate":
		s.rate = true
	case strings.HasPrefix(lower, "rate{"):
		s.rate = true
		s.rateOptions, err = parseRateOptions(lower)
	case lower == "explicit_tags":
		s.explicitTags = true
	case strings.HasPrefix(lower, "percentiles["), lower == "show-histogram-buckets":
		s.histograms = true
	default:
		return false, nil
	}
	return true, err
}

// parseRateOptions reads rate{[counter|dropcounter][,MAX[,RESET]]}.
func parseRateOptions(option string) (*eval.Rate, error) {
	inner, closed := strings.CutSuffix(strings.TrimPrefix(option, "rate{"), "}")
	kind, limits, _ := strings.Cut(inner, ",")
	counterMax, resetValue, _ := strings.Cut(limits, ",")
	if !closed || !slices.Contains([]string{"", "false", "counter", "dropcounter"}, kind) {
		return nil, eval.Invalidf("Invalid rate options specification: %s. Expected rate{counter[,MAX[,RESET]]} or rate{dropcounter}", option)
	}
	r := eval.NewRate()
	r.Counter, r.DropResets = strings.HasSuffix(kind, "counter"), kind == "dropcounter"
	return r, cmp.Or(
		parseRateOption(&r.CounterMax, "counterMax", counterMax),
		parseRateOption(&r.ResetValue, "resetValue", resetValue),
	)
}

// parseFilters reads key=value pairs up to a closing brace, and returns what follows it.
func (s *subQuery) parseFilters(text string, groupBy bool) (rest string, err error) {
	for {
		end := filterEnd(text)
		if end < 0 {
			return "", eval.Invalidf("Missing '}' or ')' at the end of: %s", text)
		}
		if pair := strings.TrimSpace(text[:end]); pair != "" {
			key, value, found := strings.Cut(pair, "=")
			if !found {
				return "", eval.Invalidf("When parsing tag '%s': expected key=value", pair)
			}
			filter, err := eval.ShorthandFilter(key, value, groupBy)
			if err != nil {
				return "", err
			}
			s.filters = append(s.filters, filter)
		}
		if text[end] == '}' {
			return text[end+1:], nil
		}
		text = text[end+1:]
	}
}

// filterEnd returns the index of the comma or brace that ends the first filter,
// or -1. Within type(...) only one that follows a parenthesis does.
func filterEnd(text string) int {
	open := false
	for i := range len(text) {
		switch text[i] {
		case '(':
			open = true
		case ',', '}':
			if !open || text[i-1] == ')' {
				return i
			}
		}
	}
	return -1
}
