package remoteread

import (
	"errors"
	"fmt"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb/allowance"
)

// maxRequestSize bounds a request after decompression. A real one is a few matchers.
const maxRequestSize = 4 << 20

// decodedBytes is the most that decoding makes of one byte of a request.
const decodedBytes = 50

type query struct {
	span     column.Span
	matchers []*labels.Matcher
	// labelsOnly tells that the client is listing series, and has no use for samples.
	labelsOnly bool
}

// decodeRequest also tells whether the client prefers a streamed answer.
func decodeRequest(body []byte, memory *allowance.Allowance) (queries []query, streamed bool, err error) {
	size, _ := snappy.DecodedLen(body) // Decode reports a fault
	if size > maxRequestSize {
		return nil, false, fmt.Errorf("%w: the limit is %d bytes", httpkit.ErrTooLarge, maxRequestSize)
	}
	if err := memory.Spend(size * decodedBytes); err != nil {
		return nil, false, err
	}
	message, err := snappy.Decode(nil, body)
	if err != nil {
		return nil, false, fmt.Errorf("the body is not a snappy block: %w", err)
	}
	var request prompb.ReadRequest
	if err := request.Unmarshal(message); err != nil {
		return nil, false, fmt.Errorf("the body is not a ReadRequest: %w", err)
	}
	queries = make([]query, len(request.Queries))
	complexity := promkit.Complexity{Memory: memory}
	for i, q := range request.Queries {
		if queries[i], err = decodeQuery(q, &complexity); err != nil {
			return nil, false, fmt.Errorf("query %d: %w", i, err)
		}
	}
	streamed, err = prefersStream(request.AcceptedResponseTypes)
	return queries, streamed, err
}

func prefersStream(accepted []prompb.ReadRequest_ResponseType) (bool, error) {
	for _, kind := range accepted {
		if kind == prompb.ReadRequest_SAMPLES || kind == prompb.ReadRequest_STREAMED_XOR_CHUNKS {
			return kind == prompb.ReadRequest_STREAMED_XOR_CHUNKS, nil
		}
	}
	if len(accepted) > 0 {
		return false, errors.New("the request accepts neither SAMPLES nor STREAMED_XOR_CHUNKS")
	}
	return false, nil
}

var matchTypes = map[prompb.LabelMatcher_Type]labels.MatchType{
	prompb.LabelMatcher_EQ:  labels.MatchEqual,
	prompb.LabelMatcher_NEQ: labels.MatchNotEqual,
	prompb.LabelMatcher_RE:  labels.MatchRegexp,
	prompb.LabelMatcher_NRE: labels.MatchNotRegexp,
}

func decodeQuery(src *prompb.Query, complexity *promkit.Complexity) (query, error) {
	q := query{span: column.Span{From: src.StartTimestampMs, To: src.EndTimestampMs}, labelsOnly: src.Hints.GetFunc() == "series"}
	// The bounds are those of a whole expression, and the hints those of this selector.
	if hinted := (column.Span{From: src.Hints.GetStartMs(), To: src.Hints.GetEndMs()}); hinted != (column.Span{}) {
		q.span = q.span.Intersect(hinted)
	}
	for _, m := range src.Matchers {
		kind, ok := matchTypes[m.Type]
		if !ok {
			return query{}, fmt.Errorf("the matcher of label %.64q has the unknown type %d", m.Name, m.Type)
		}
		if kind == labels.MatchRegexp || kind == labels.MatchNotRegexp {
			if err := complexity.AddPattern(m.Value); err != nil {
				return query{}, err
			}
		}
		matcher, err := labels.NewMatcher(kind, m.Name, m.Value)
		if err != nil {
			return query{}, fmt.Errorf("the matcher of label %.64q: %w", m.Name, err)
		}
		q.matchers = append(q.matchers, matcher)
	}
	return q, nil
}
