package promapi

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// The bytes of an entry besides its text: in a list that grows, and in JSON.
const (
	metadataBytes = 192
	metadataSize  = 40
)

// metadata answers with the one entry that tsdb keeps for each metric family.
func (a *API) metadata(ctx context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	limit := readNumber(f, "limit") // here 0 means none at all, and less means no limit
	readNumber(f, "limit_per_metric")
	if f.Err() != nil {
		return answer{}, f.Err()
	}
	var entries []tsdb.Metadata
	size := 0
	for m, err := range a.db.EachMetadata(ctx, f.Text("metric")) {
		if err == nil && len(entries) == limit {
			break
		}
		text := len(m.Metric) + len(m.Type) + len(m.Help) + len(m.Unit)
		if err := cmp.Or(err, allowance.Of(ctx).Spend(metadataBytes+text)); err != nil {
			return answer{}, promkit.Internal(err)
		}
		entries, size = append(entries, m), size+metadataSize+text
	}
	return answer{size: size, data: func(e encoder) { e.metadata(entries) }}, nil
}

func (e encoder) metadata(entries []tsdb.Metadata) {
	type entry struct {
		Type string `json:"type"`
		Help string `json:"help"`
		Unit string `json:"unit"`
	}
	e.Raw("{")
	for i := 0; i < len(entries) && e.More(); i++ {
		m := entries[i]
		e.Buf = append(jsontext.AppendValue(jsontext.AppendComma(e.Buf, i), m.Metric), ':')
		e.Buf = jsontext.AppendValue(e.Buf, []entry{{cmp.Or(m.Type, string(model.MetricTypeUnknown)), m.Help, m.Unit}})
	}
	e.Raw("}")
}

// readNumber gives -1 for a parameter that is left out.
func readNumber(f *promkit.Form, name string) int {
	n, err := strconv.Atoi(cmp.Or(f.Text(name), "-1"))
	if err != nil {
		f.Refuse(fmt.Errorf("%s must be a number", name))
	}
	return n
}
