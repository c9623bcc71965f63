package put

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/ingest/internal/ingesttest"
	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/internal/fuzzkit"
	"github.com/halitedb/halite/tsdb"
)

// FuzzDecode holds the decoder to encoding/json, on new series and known ones.
func FuzzDecode(f *testing.F) {
	seeds := []string{
		good, "[" + good + "," + bad + ",null,[1],true ]", `[]`, `{}`, `{"tags":{"a":"b"}`, `{"value":-01}`, `{"value":1.e3}`,
		`{"metric":1,"timestamp":"1.5","value":-2e-3,"tags":{"a":"}","\u0062":false,"c":null},"x":{"y":[]}}`,
		`{ "tags" : {"a":1}, "m\u0065tric":"\"","timestamp":1e3,"value":"7","tags":{"a":"{\\"}}`,
		"[" + good + `,{"metric":"m","timestamp":2,"value":2,"tags":{"a":"b",}}]`,
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, body string) {
		if start := strings.TrimLeft(body, " \t\r\n") + "."; !strings.ContainsAny(start[:1], "[{") {
			return
		}
		backend := ingesttest.New(t)
		for range 2 {
			d := &decoder{scanner: scanner{text: []byte(body)}, detailed: true}
			batch := point.NewBatch(backend.DB, tsdb.DoorJSON, d)
			defer batch.Close()
			valid := d.decode(batch)
			if valid != json.Valid(d.text) {
				t.Fatalf("valid = %t for %q", valid, body)
			}
			if !valid || !utf8.ValidString(body) || len(body) > 1000 {
				return // the library mends UTF-8 and knows no limits on labels
			}
			if _, err := json.Marshal(d.failures); err != nil {
				t.Fatal(err)
			}
			if err := batch.Commit(t.Context()); err != nil {
				t.Fatal(err)
			}
			samples, refused := plainDecode(d.text)
			if d.tally.Count() != refused {
				t.Fatalf("refused %v, want %d", d.tally, refused)
			}
			backend.Expect(samples...)
		}
	})
}

// plainDecode states the rules for a valid body with the standard library.
func plainDecode(body []byte) (samples []string, refused int) {
	var points []json.RawMessage
	if json.Unmarshal(body, &points) != nil {
		points = []json.RawMessage{body}
	}
	latest := map[string]string{}
	for _, text := range points {
		var fields map[string]json.RawMessage
		objectErr := json.Unmarshal(text, &fields)
		series, ok := plainLabels(fields["metric"], fields["tags"])
		t, timeErr := parseTimestamp([]byte(plainText(fields["timestamp"])))
		value, valueErr := point.ParseValue([]byte(plainText(fields["value"])))
		if !ok || objectErr != nil || timeErr != nil || valueErr != nil || time.Until(time.UnixMilli(t)) > 48*time.Hour {
			refused++
			continue
		}
		latest[fmt.Sprint(series, t)] = ingesttest.Sample(series, t, value)
	}
	return slices.Collect(maps.Values(latest)), refused
}

func plainLabels(metric, tags json.RawMessage) (_ labels.Labels, ok bool) {
	set := map[string]string{model.MetricNameLabel: plainText(metric)}
	ok = plainText(metric) != "" && !isNested(metric)
	d := json.NewDecoder(bytes.NewReader(tags))
	d.UseNumber()
	if first, _ := d.Token(); first != json.Delim('{') {
		return labels.FromMap(set), ok && first == nil
	}
	for d.More() {
		token, _ := d.Token()
		var raw json.RawMessage
		_ = d.Decode(&raw)
		key, value := token.(string), plainText(raw)
		ok = ok && key != "" && !isNested(raw) && (value == "" || set[key] == "" || set[key] == value)
		if value != "" {
			set[key] = value
		}
	}
	return labels.FromMap(set), ok
}

func plainText(raw json.RawMessage) (text string) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

// BenchmarkDecode measures points of known series from the body up to the commit.
func BenchmarkDecode(b *testing.B) {
	var points []string
	for _, r := range ingesttest.Devops() {
		var tags []string
		for _, tag := range r.Tags {
			tags = append(tags, fmt.Sprintf("%q:%q", tag[0], tag[1]))
		}
		points = append(points, fmt.Sprintf(`{"metric":%q,"timestamp":%d,"value":%d,"tags":{%s}}`,
			r.Metric, r.Seconds, r.Value, strings.Join(tags, ",")))
	}
	body := []byte("[" + strings.Join(points, ",") + "]")
	backend := ingesttest.New(b)
	decode := func() *point.Batch {
		d := &decoder{scanner: scanner{text: body}}
		batch := point.NewBatch(backend.DB, tsdb.DoorJSON, d)
		if !d.decode(batch) || batch.Accepted() != len(points) {
			b.Fatalf("refused %v", d.tally)
		}
		return batch
	}
	if err := decode().Commit(b.Context()); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		decode().Close()
	}
	ingesttest.ReportPerSample(b)
}
