package promengine

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
)

// histogramQuantile evaluates histogram_quantile. It sorts classic buckets
// into histograms once for all steps, and declines whatever is annotated.
func (ev *evaluation) histogramQuantile(call *parser.Call, in *vector) (*vector, error) {
	q, ok := constantQuantile(call.Args[0])
	if !ok {
		return nil, errDeclined
	}
	if err := ev.collect(in); errors.Is(err, errHistograms) {
		return ev.quantileOfRates(q, call.Args[1], in)
	} else if err != nil {
		return nil, err
	}
	bounds := make([]float64, len(in.labels))
	for i, ls := range in.labels {
		var err error
		if bounds[i], err = strconv.ParseFloat(ls.Get(model.BucketLabel), 64); err != nil || math.IsNaN(bounds[i]) {
			return nil, errDeclined
		}
	}

	out := &vector{grid: in.grid}
	withoutBound := projection{names: []string{model.BucketLabel}}
	builder := labels.NewBuilder(labels.EmptyLabels())
	for _, members := range withoutBound.group(in.labels).Members() {
		slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(bounds[a], bounds[b]) })
		row, err := ev.bucketQuantiles(q, in, members, bounds)
		if err != nil {
			return nil, err
		}
		out.add(withoutBound.apply(builder, in.labels[members[0]]), row)
	}
	return out, ev.dropName(out)
}

// bucketQuantiles returns the quantile of the histogram that some series form.
func (ev *evaluation) bucketQuantiles(q float64, in *vector, members []int, bounds []float64) (window.Row, error) {
	row, err := ev.newRow(in.extent(members))
	if err != nil {
		return window.Row{}, err
	}
	buckets := make(promql.Buckets, 0, len(members))
	for i := range row.Values {
		if err := ev.ctx.Err(); err != nil {
			return window.Row{}, err
		}
		buckets = buckets[:0]
		for _, series := range members {
			if count := in.rows[series].At(row.First + i); !window.IsAbsent(count) {
				buckets = append(buckets, promql.Bucket{UpperBound: bounds[series], Count: count})
			}
		}
		if len(buckets) == 0 {
			continue
		}
		var forcedMonotonic bool
		if row.Values[i], forcedMonotonic, _, _, _, _ = promql.BucketQuantile(q, buckets); forcedMonotonic {
			return window.Row{}, errDeclined
		}
	}
	return row, nil
}
