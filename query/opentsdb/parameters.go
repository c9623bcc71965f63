package opentsdb

import (
	"math"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// readBody parses the request's JSON.
func readBody(rc *fasthttp.RequestCtx) (field, error) {
	body, err := httpkit.Body(rc, nil, maxBodySize)
	if err != nil {
		return field{}, err
	}
	return parseBody(new(fastjson.Parser), body)
}

// parameters visits those in the URL, and then the fields of the body if there is
// one. A URL's start_time is given as startTime, which is how JSON spells it.
func (d *decoder) parameters(rc *fasthttp.RequestCtx, visit func(field)) error {
	var arena fastjson.Arena
	for name, text := range rc.QueryArgs().All() {
		first, second, _ := strings.Cut(string(name), "_")
		if second != "" {
			first += strings.ToUpper(second[:1]) + second[1:]
		}
		visit(field{first, arena.NewString(string(text))})
	}
	if len(rc.PostBody()) > 0 {
		body, err := readBody(rc)
		if err != nil {
			return err
		}
		d.fields(body, visit)
	}
	return d.err
}

// names reads an array, or the comma-separated list of a URL.
func (d *decoder) names(f field) (names []string) {
	if f.value.Type() == fastjson.TypeArray {
		return list(d, f, d.text)
	}
	for name := range strings.SplitSeq(d.text(f), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// switchedOn reads a flag that a URL may give without a value.
func (d *decoder) switchedOn(f field) bool { return d.text(f) == "" || d.flag(f) }

func (d *decoder) count(f field) int {
	n, err := strconv.ParseUint(d.text(f), 10, 31)
	if err != nil {
		d.keep(eval.Invalidf("Unable to parse '%s' as a whole number from 0 to %d: %.100s", f.name, math.MaxInt32, f.value))
	}
	return int(n)
}

func (d *decoder) pairs(from field) map[string]string {
	pairs := map[string]string{}
	d.fields(from, func(f field) { pairs[f.name] = d.text(f) })
	return pairs
}

// seriesPattern is a metric and some tags, without a query's filters.
type seriesPattern struct {
	metric string
	tags   []tagPair
}

type tagPair struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// pattern reads METRIC[{KEY=VALUE,...}].
func (d *decoder) pattern(f field) (p seriesPattern) {
	text := strings.TrimSpace(d.text(f))
	metric, tags, opened := strings.Cut(text, "{")
	tags, closed := strings.CutSuffix(tags, "}")
	if opened && !closed {
		d.keep(eval.Invalidf("Missing '}' at the end of: %.200s", text))
	}
	p.metric = strings.TrimSpace(metric)
	for pair := range strings.SplitSeq(tags, ",") {
		if key, text, found := strings.Cut(pair, "="); found {
			p.tags = append(p.tags, tagPair{strings.TrimSpace(key), strings.TrimSpace(text)})
		} else if strings.TrimSpace(pair) != "" {
			d.keep(eval.Invalidf("When parsing tag '%.200s': expected key=value", pair))
		}
	}
	return p
}
