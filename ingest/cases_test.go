package ingest_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
	"github.com/halitedb/halite/ingest/put"
	"github.com/halitedb/halite/ingest/telnet"
)

// A putCase is an input to telnet or /api/put, with what it must store or text
// that the reply must contain.
type putCase struct {
	Name, Via, Input string
	Want             []struct {
		Metric string
		Time   int64 `json:"ts_ms"`
		Value  json.Number
		Tags   map[string]string
	}
	WantError string `json:"want_error"`
}

func TestPutInputs(t *testing.T) {
	for _, file := range []string{"testdata/put-inputs.jsonl", "testdata/put-edges.jsonl"} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			var c putCase
			if err := json.Unmarshal([]byte(line), &c); err != nil {
				t.Fatalf("%s: %v in %s", file, err, line)
			}
			t.Run(c.Name, c.run)
		}
	}
}

func (c *putCase) run(t *testing.T) {
	backend := ingesttest.New(t)
	address, _ := ingesttest.ServeTelnet(t, telnet.New(backend.DB, backend.Refusals, telnet.Options{}).ServeConn)
	url := httpkittest.Serve(t, put.New(backend.DB, backend.Refusals).Routes()...)

	for range 2 { // the second time, the series are known
		var complaint string
		if c.Via == "telnet" {
			var err error
			if complaint, err = ingesttest.Converse(t, address, c.Input); err != nil {
				t.Fatal(err)
			}
		} else if answer := ingesttest.Post(t, url+"/api/put?details", strings.NewReader(c.Input)); answer.Status != http.StatusOK {
			complaint = answer.Body
		}
		if (complaint == "") != (c.WantError == "") || !strings.Contains(strings.ToLower(complaint), strings.ToLower(c.WantError)) {
			t.Errorf("the complaint is %q, want %q", complaint, c.WantError)
		}
		backend.Expect(c.samples(t)...)
	}
}

func (c *putCase) samples(t *testing.T) (samples []string) {
	for _, want := range c.Want {
		f, err := want.Value.Float64()
		if err != nil {
			t.Fatal(err)
		}
		value := column.FloatNumber(f)
		if i, err := want.Value.Int64(); err == nil {
			value = column.IntNumber(i)
		}
		series := labels.NewBuilder(labels.FromMap(want.Tags)).Set(model.MetricNameLabel, want.Metric).Labels()
		samples = append(samples, ingesttest.Sample(series, want.Time, value))
	}
	return samples
}
