package history

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"regexp"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/internal/cli/internal/client"
)

var (
	errTooMuch = errors.New("the source's answer is too large")
	errBroken  = errors.New("the source's answer is broken")

	// The protocol has no status for a limit; sources say so in words.
	limitWords = regexp.MustCompile(`(?i)limit|exceed|too many|too large`)
)

var matchTypes = map[labels.MatchType]prompb.LabelMatcher_Type{
	labels.MatchEqual:     prompb.LabelMatcher_EQ,
	labels.MatchNotEqual:  prompb.LabelMatcher_NEQ,
	labels.MatchRegexp:    prompb.LabelMatcher_RE,
	labels.MatchNotRegexp: prompb.LabelMatcher_NRE,
}

// source is a remote read endpoint, and the series wanted of it.
type source struct {
	client    *client.Client
	selectors [][]*labels.Matcher
}

// read shows visit the samples in span. An answer that is not streamed may take limit bytes.
func (s *source) read(ctx context.Context, span column.Span, limit int, visit Visit) error {
	// Some sources take only one query in a request.
	for _, matchers := range s.selectors {
		err := errBroken
		for try := 0; try < attempts && errors.Is(err, errBroken); try++ {
			err = s.query(ctx, matchers, &decoder{span: span, limit: limit, visit: visit})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *source) query(ctx context.Context, matchers []*labels.Matcher, d *decoder) error {
	query := &prompb.Query{StartTimestampMs: d.span.From, EndTimestampMs: d.span.To}
	for _, m := range matchers {
		query.Matchers = append(query.Matchers, &prompb.LabelMatcher{Type: matchTypes[m.Type], Name: m.Name, Value: m.Value})
	}
	message, err := (&prompb.ReadRequest{
		Queries:               []*prompb.Query{query},
		AcceptedResponseTypes: []prompb.ReadRequest_ResponseType{prompb.ReadRequest_STREAMED_XOR_CHUNKS, prompb.ReadRequest_SAMPLES},
	}).Marshal()
	if err != nil {
		return err
	}
	resp, err := s.client.Do(ctx, client.Request{Body: snappy.Encode(nil, message), Header: http.Header{
		"Content-Type":                     {"application/x-protobuf"},
		"Content-Encoding":                 {"snappy"},
		"Accept-Encoding":                  {"snappy"},
		"X-Prometheus-Remote-Read-Version": {"0.1.0"},
	}})
	if refusal, ok := errors.AsType[*client.StatusError](err); ok && refusesSize(refusal) {
		return fmt.Errorf("%w (%w)", errTooMuch, err)
	}
	if err != nil {
		return fmt.Errorf("remote read: %w", err)
	}
	defer resp.Body.Close()
	switch mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); mediaType {
	case "application/x-streamed-protobuf":
		return d.readChunks(resp.Body)
	case "application/x-protobuf", "application/octet-stream":
		return d.readSamples(resp.Body)
	default:
		return fmt.Errorf("%s is not a remote read endpoint: it answers with %q; Prometheus has one at /api/v1/read", s.client, mediaType)
	}
}

func refusesSize(e *client.StatusError) bool {
	switch e.Status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return limitWords.MatchString(e.Message)
	}
	return e.Status == http.StatusRequestEntityTooLarge
}
