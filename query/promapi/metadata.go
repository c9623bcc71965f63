package promapi

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/internal/promkit"
)

type metadataJSON struct {
	Type string `json:"type"`
	Help string `json:"help"`
	Unit string `json:"unit"`
}

// metadata answers with the one entry that tsdb keeps for each metric family.
func (a *API) metadata(ctx context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	limit := readNumber(f, "limit") // here 0 means none at all, and less means no limit
	readNumber(f, "limit_per_metric")
	if f.Err() != nil {
		return answer{}, f.Err()
	}
	entries, err := a.db.Metadata(ctx, f.Text("metric"))
	if err != nil {
		return answer{}, promkit.Internal(err)
	}
	if limit >= 0 {
		entries = entries[:min(limit, len(entries))]
	}
	byMetric := make(map[string][]metadataJSON, len(entries))
	for _, m := range entries {
		byMetric[m.Metric] = []metadataJSON{{cmp.Or(m.Type, string(model.MetricTypeUnknown)), m.Help, m.Unit}}
	}
	return valueAnswer(byMetric), nil
}

// readNumber gives -1 for a parameter that is left out.
func readNumber(f *promkit.Form, name string) int {
	n, err := strconv.Atoi(cmp.Or(f.Text(name), "-1"))
	if err != nil {
		f.Refuse(fmt.Errorf("%s must be a number", name))
	}
	return n
}
