package put

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/tsdb"
)

// Refusals in OpenTSDB's words, which clients look for.
var (
	errNoMetric  = ingest.Refuse(point.ReasonMissingField, "Metric name was empty")
	errTimestamp = ingest.Refuse(point.ReasonInvalidTimestamp, "Invalid timestamp")
	errNoValue   = ingest.Refuse(point.ReasonMissingField, "Empty value")
	errValue     = ingest.Refuse(point.ReasonInvalidNumber, "Unable to parse value to a number")
)

var (
	errNotObject = ingest.Refuse(ingest.ReasonMalformed, "A data point must be a JSON object")
	errMetric    = ingest.Refuse(ingest.ReasonMalformed, "The metric name must be a string")
	errTags      = ingest.Refuse(point.ReasonInvalidTag, "The tags must be a JSON object")
)

// A decoder feeds the points of one body to a batch, and keeps account of
// those that are refused.
//
// It does not look inside a tags object whose bytes the tsdb knows: they have
// been through Labels before, so they are valid JSON. Tags that the tsdb does
// not know reach Labels or Refused, and both check them.
type decoder struct {
	scanner
	tally    ingest.Tally
	failures []failure
	detailed bool // keep failures
}

// decode reports whether the text, which starts with a bracket or brace, is
// valid JSON. If not, the batch must be dropped.
func (d *decoder) decode(batch *point.Batch) bool {
	if d.peek() == '{' {
		batch.Add(d.point(batch.Next()))
	} else {
		for more := d.enter(']'); more; more = d.more(']') {
			batch.Add(d.point(batch.Next()))
		}
	}
	batch.Flush()
	d.peek()
	return !d.failed && d.at == len(d.text)
}

// fields holds the tokens of a point. Those that it lacks are empty.
type fields struct{ metric, timestamp, value, tags []byte }

// fields reads the object that comes next. Of a repeated member the last counts.
func (s *scanner) fields(f *fields) {
	for more := s.enter('}'); more; more = s.more('}') {
		switch s.fieldName() {
		case "metric":
			f.metric = s.value()
		case "timestamp":
			f.timestamp = s.value()
		case "value":
			f.value = s.value()
		case "tags":
			s.check(f.tags)
			f.tags = s.uncheckedValue()
		default:
			s.value()
		}
	}
}

// fieldName returns the text of a key. It is quick for the usual ones.
func (s *scanner) fieldName() string {
	s.peek()
	if rest := s.text[s.at:]; len(rest) >= len(`"timestamp":`) {
		switch {
		case string(rest[:len(`"metric":`)]) == `"metric":`:
			return s.skipName("metric")
		case string(rest[:len(`"timestamp":`)]) == `"timestamp":`:
			return s.skipName("timestamp")
		case string(rest[:len(`"value":`)]) == `"value":`:
			return s.skipName("value")
		case string(rest[:len(`"tags":`)]) == `"tags":`:
			return s.skipName("tags")
		}
	}
	return string(textOf(s.key()))
}

func (s *scanner) skipName(name string) string {
	s.at += len(name) + len(`"":`)
	return name
}

// check makes up for what uncheckedValue left out.
func (s *scanner) check(token []byte) {
	if len(token) > 0 && !json.Valid(token) {
		s.fail()
	}
}

// point sets p from the value that comes next.
func (d *decoder) point(p *point.Point) (err error) {
	if d.peek() != '{' {
		*p = point.Point{Source: d.value()}
		return errNotObject
	}
	var f fields
	start := d.at
	d.fields(&f)
	p.Source, p.Metric, p.Tags = d.text[start:d.at], f.metric, f.tags

	switch {
	case d.failed:
		return errNotObject
	case len(f.metric) == 0 || f.metric[0] == 'n' || string(f.metric) == `""`:
		return errNoMetric
	case isNested(f.metric):
		return errMetric
	case string(f.tags) == "null":
		p.Tags = nil
	case len(f.tags) > 0 && f.tags[0] != '{':
		return errTags
	}
	if p.Time, err = parseTimestamp(textOf(f.timestamp)); err != nil {
		return errTimestamp
	}
	value := textOf(f.value)
	if len(value) == 0 {
		return errNoValue
	}
	if p.Value, err = point.ParseValue(value); err != nil {
		return errValue
	}
	return nil
}

// parseTimestamp also takes a float in any spelling, such as a script's clock
// gives, and cuts it to whole milliseconds.
func parseTimestamp(text []byte) (int64, error) {
	t, err := point.ParseTimestamp(text)
	if err == nil {
		return t, nil
	}
	n, err := point.ParseValue(text)
	if err != nil {
		return 0, err
	}
	text = strconv.AppendFloat(nil, n.Float(), 'f', -1, 64)
	if dot := bytes.IndexByte(text, '.'); dot >= 0 {
		text = text[:min(len(text), dot+len(".mmm"))]
	}
	return point.ParseTimestamp(text)
}

// Labels implements point.Format.
func (d *decoder) Labels(dst []tsdb.Label, p *point.Point) ([]tsdb.Label, error) {
	tags, s := dst[:0], scanner{text: p.Tags}
	for more := len(p.Tags) > 0 && s.enter('}'); more; more = s.more('}') {
		key, value := textOf(s.key()), s.value()
		if len(key) == 0 || isNested(value) {
			return nil, ingest.Refuse(point.ReasonInvalidTag, "invalid tag: %s=%s", ingest.Excerpt(key), ingest.Excerpt(textOf(value)))
		}
		if len(tags) == ingest.MaxSentLabels {
			return nil, ingest.ErrTooManyLabels
		}
		tags = append(tags, tsdb.Label{Name: key, Value: textOf(value)})
	}
	if s.failed {
		return nil, errTags
	}
	return point.Labels(textOf(p.Metric), tags)
}

// Refused implements point.Format.
func (d *decoder) Refused(p *point.Point, err error) {
	if d.check(p.Tags); d.failed {
		return
	}
	d.tally.Add(err, 1, func() []byte { return p.Source })
	if d.detailed && len(d.failures) < maxFailures {
		d.failures = append(d.failures, failure{echo(p.Source), ingest.RefusalOf(err).Detail})
	}
}
