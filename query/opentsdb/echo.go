package opentsdb

import (
	"encoding/json"

	"github.com/halitedb/halite/query/internal/jsontext"
)

// appendEcho writes a sub-query as showQuery shows it.
func appendEcho(dst []byte, s *subQuery, index int) []byte {
	type filter struct {
		Key     string `json:"tagk"`
		Text    string `json:"filter"`
		GroupBy bool   `json:"group_by"`
		Type    string `json:"type"`
	}
	type rateOptions struct {
		Counter    bool            `json:"counter"`
		CounterMax json.RawMessage `json:"counterMax"`
		ResetValue json.RawMessage `json:"resetValue"`
		DropResets bool            `json:"dropResets"`
	}
	echo := struct {
		Aggregator   string            `json:"aggregator"`
		Metric       string            `json:"metric"`
		TSUIDs       []string          `json:"tsuids"`
		Downsample   *string           `json:"downsample"`
		Rate         bool              `json:"rate"`
		RateOptions  *rateOptions      `json:"rateOptions"`
		Filters      []filter          `json:"filters"`
		Tags         map[string]string `json:"tags"`
		ExplicitTags bool              `json:"explicitTags"`
		Index        int               `json:"index"`
	}{
		Aggregator: s.aggregator, Metric: s.metric, TSUIDs: s.tsuids, Rate: s.rate,
		Filters: []filter{}, Tags: map[string]string{}, ExplicitTags: s.explicitTags, Index: index,
	}
	if s.downsample != "" {
		echo.Downsample = &s.downsample
	}
	if r := s.rateOptions; r != nil {
		echo.RateOptions = &rateOptions{r.Counter, appendNumber(nil, r.CounterMax), appendNumber(nil, r.ResetValue), r.DropResets}
	}
	for _, f := range s.filters {
		echo.Filters = append(echo.Filters, filter{f.Key, f.Text, f.GroupBy, f.Type})
		if f.GroupBy {
			echo.Tags[f.Key] = f.Type + "(" + f.Text + ")"
		}
	}
	return jsontext.AppendValue(dst, &echo)
}
