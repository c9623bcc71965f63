package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/internal/bench/workload"
)

type getter interface {
	Get(ctx context.Context, uri string) ([]byte, error)
}

// verify checks that the server holds, for each metric, as many samples as were sent and values with the same sum.
func verify(ctx context.Context, server getter, sent *workload.Tally) error {
	at := sent.Last/1000 + 1
	window := at - sent.First/1000 + 1
	var parser fastjson.Parser
	total := func(function, metric string) (float64, error) {
		expr := fmt.Sprintf(`sum(%s({__name__=%q}[%ds]))`, function, metric, window)
		body, err := server.Get(ctx, fmt.Sprintf("/api/v1/query?time=%d&query=%s", at, url.QueryEscape(expr)))
		if err != nil {
			return 0, fmt.Errorf("%s: %w", expr, err)
		}
		a, err := parseAnswer(&parser, body)
		if errors.Is(err, errEmpty) {
			return 0, nil
		}
		return a.sum, err
	}
	for _, metric := range slices.Sorted(maps.Keys(sent.Metrics)) {
		want := sent.Metrics[metric]
		samples, err := total("count_over_time", metric)
		if err != nil {
			return err
		}
		if samples != float64(want.Samples) {
			return fmt.Errorf("holds %.0f samples of %s, but was sent %d", samples, metric, want.Samples)
		}
		sum, err := total("sum_over_time", metric)
		if err != nil {
			return err
		}
		if !(math.Abs(sum-want.Sum) <= roundingTolerance*want.Magnitude) {
			return fmt.Errorf("holds values of %s that add up to %g, but was sent %g", metric, sum, want.Sum)
		}
	}
	return nil
}
