package promapi

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// The bytes of an exemplar besides its labels: in a list that grows, and in JSON.
const (
	exemplarBytes = 128
	exemplarSize  = 60
)

type seriesExemplars struct {
	labels    labels.Labels
	exemplars []exemplar.Exemplar
}

// exemplars answers with those of every series that the query's selectors match.
func (a *API) exemplars(ctx context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	span := f.Span()
	if span.IsEmpty() {
		f.Refuse(errors.New("end timestamp must not be before start timestamp"))
	}
	expr, err := f.ParseQuery(f.Text("query"))
	if f.Refuse(err); f.Err() != nil {
		return answer{}, f.Err()
	}
	selectors := parser.ExtractSelectors(expr)
	if len(selectors) == 0 {
		return answer{}, nil
	}

	series, err := promkit.Select(ctx, a.db, span, selectors...)
	if err != nil {
		return answer{}, promkit.Internal(err)
	}
	var found []seriesExemplars
	memory, size, count := allowance.Of(ctx), 0, 0
	most := a.limits(ctx).maxSamples / 10 // one takes the memory of ten samples
	err = promkit.ReadEach(ctx, a.db, span, series, tsdb.ReadExemplars, nil, func(reader *tsdb.Reader, s *tsdb.Series) error {
		var exemplars []exemplar.Exemplar
		err := reader.EachExemplar(s, func(e exemplar.Exemplar) error {
			if count++; count > most {
				return allowance.Exceeded(promkit.BadData(fmt.Errorf("more than %d exemplars match; narrow the query or the time range", most)))
			}
			exemplars, size = append(exemplars, e), size+exemplarSize+labelsSize(e.Labels)
			return memory.Spend(exemplarBytes + int(e.Labels.ByteSize()))
		})
		if len(exemplars) > 0 {
			found = append(found, seriesExemplars{s.Labels, exemplars})
			size += labelsSize(s.Labels)
		}
		return err
	})
	if err != nil {
		return answer{}, promkit.Internal(err)
	}
	slices.SortFunc(found, func(a, b seriesExemplars) int { return labels.Compare(a.labels, b.labels) })
	return answer{size: size, data: func(e encoder) { jsontext.List(e.Writer, found, e.seriesExemplars) }}, nil
}

func (e encoder) seriesExemplars(s seriesExemplars) {
	e.Raw(`{"seriesLabels":`)
	e.labels(s.labels)
	e.Raw(`,"exemplars":`)
	jsontext.List(e.Writer, s.exemplars, func(x exemplar.Exemplar) {
		e.Raw(`{"labels":`)
		e.labels(x.Labels)
		e.quotedFloat(`,"value":`, x.Value)
		e.Buf = append(appendTime(append(e.Buf, `,"timestamp":`...), x.Ts), '}')
	})
	e.Raw("}")
}
