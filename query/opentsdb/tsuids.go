package opentsdb

import (
	"context"
	"errors"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// labelsOfTSUID charges what it returns, since twelve digits can stand for 17 KiB.
func (a *API) labelsOfTSUID(ctx context.Context, tsuid string) (labels.Labels, error) {
	set, err := a.db.SeriesOfTSUID(tsuid)
	if err != nil {
		return set, err
	}
	// Callers keep a second copy, as the key of a map.
	return set, allowance.Of(ctx).Spend(2*int(set.ByteSize()) + set.Len()*tagBytes)
}

func (a *API) labelsOfTSUIDs(ctx context.Context, tsuids []string) ([]labels.Labels, error) {
	sets := make([]labels.Labels, len(tsuids))
	for i, tsuid := range tsuids {
		var err error
		if sets[i], err = a.labelsOfTSUID(ctx, strings.TrimSpace(tsuid)); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// seriesOfTSUIDs returns those of the series that exist.
func (a *API) seriesOfTSUIDs(ctx context.Context, tsuids []string) ([]tsdb.Series, error) {
	sets, err := a.labelsOfTSUIDs(ctx, tsuids)
	if err != nil || len(sets) == 0 {
		return nil, err
	}
	return a.selectExactly(ctx, sets...)
}

func (a *API) selectExactly(ctx context.Context, sets ...labels.Labels) ([]tsdb.Series, error) {
	selector, err := eval.Exactly(ctx, sets)
	if err != nil {
		return nil, err
	}
	return selector.Select(ctx, a.db, column.AllTime())
}

// resolveTSUIDs points q at these series, if there are any, instead of its metric and filters.
func (a *API) resolveTSUIDs(ctx context.Context, q *eval.Query, tsuids []string) error {
	sets, err := a.labelsOfTSUIDs(ctx, tsuids)
	if errors.Is(err, tsdb.ErrUnknownUID) {
		return eval.Invalidf("%v", err)
	}
	if err != nil || len(sets) == 0 {
		return err
	}
	q.Metric, q.Series, q.Filters = sets[0].Get(model.MetricNameLabel), sets, nil
	for i, set := range sets {
		if set.Get(model.MetricNameLabel) != q.Metric {
			return eval.Invalidf("One or more TSUIDs did not share the same metric: %s and %s", tsuids[0], tsuids[i])
		}
	}
	return nil
}
