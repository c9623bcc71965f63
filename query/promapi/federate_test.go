package promapi_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"
	"github.com/stretchr/testify/require"
)

func (s site) scrape(accept string, selectors ...string) (contentType string, _ reply) {
	request, err := http.NewRequest(http.MethodGet, s.url+"/federate?"+url.Values{"match[]": selectors}.Encode(), nil)
	require.NoError(s.t, err)
	request.Header.Set("Accept", accept)
	resp, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(s.t, err)
	return resp.Header.Get("Content-Type"), reply{resp.StatusCode, string(body)}
}

func TestFederateAsText(t *testing.T) {
	s := newSite(t)
	s.load(4*time.Minute, `silent 1`, `ended 1 1 stale`, `up{instance="b"} 0+1x10`, `up{A="1"} _ NaN`, `{"a.b", "c.d"="\"\n"} _ 2`,
		`native _ {{count:1 buckets:[1]}}`, `custom _ {{schema:-53 count:6 sum:9 custom_values:[1 2 3] offset:1 buckets:[1 0 5]}}`)
	f := func(accept, want string, selectors ...string) {
		t.Helper()
		contentType, got := s.scrape(accept, selectors...)
		require.Contains(t, contentType, "text/plain; version=0.0.4")
		require.Equal(t, reply{200, want}, got)
	}
	f("", "")
	f("", "", `{}`, `silent`, `ended`, `native`)
	f("*/*", `# TYPE up untyped
up{A="1",instance=""} NaN 300000
up{instance="b"} 6 600000
`, `up`, `{instance="b"}`)
	f("", `# TYPE custom histogram
custom_bucket{instance="",le="1"} 0 300000
custom_bucket{instance="",le="2"} 1 300000
custom_bucket{instance="",le="3"} 1 300000
custom_bucket{instance="",le="+Inf"} 6 300000
custom_sum{instance=""} 9 300000
custom_count{instance=""} 6 300000
`, `custom`)
	f("", "# TYPE a_b untyped\n"+`a_b{c_d="\"\n",instance=""} 2 300000`+"\n", `{"a.b"}`)
	f("text/plain;version=0.0.4;escaping=allow-utf-8", `# TYPE "a.b" untyped`+"\n"+`{"a.b","c.d"="\"\n",instance=""} 2 300000`+"\n", `{"a.b"}`)

	_, got := s.scrape("", `up{`)
	require.Equal(t, reply{400, "1:4: parse error: unexpected end of input inside braces\n"}, got)
}

func TestFederateNativeHistograms(t *testing.T) {
	s := newSite(t)
	s.load(9*time.Minute, `h{i="1"} 1 {{schema:1 count:6 sum:2 z_bucket:1 z_bucket_w:0.1 buckets:[1 2] n_offset:2 n_buckets:[2]}}`,
		`h{i="2"} {{count:1 buckets:[1]}} 7`, `h{i="3"} {{count:1 buckets:[1] counter_reset_hint:gauge}}`)
	contentType, got := s.scrape("application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited", `h`)
	scraper, err := textparse.New([]byte(got.body), contentType, labels.NewSymbolTable(), textparse.ParserOptions{})
	require.NoError(t, err)
	var scraped []string
	for entry, err := scraper.Next(); !errors.Is(err, io.EOF); entry, err = scraper.Next() {
		require.NoError(t, err)
		switch entry {
		case textparse.EntryType:
			_, kind := scraper.Type()
			scraped = append(scraped, string(kind))
		case textparse.EntrySeries:
			_, at, v := scraper.Series()
			scraped = append(scraped, fmt.Sprint(*at, v))
		case textparse.EntryHistogram:
			_, at, _, h := scraper.Histogram()
			scraped = append(scraped, fmt.Sprint(*at, " ", h.TestExpression()))
		}
	}
	require.Equal(t, []string{
		"unknown", "600000 7",
		"histogram", "600000 {{schema:1 count:6 sum:2 z_bucket:1 z_bucket_w:0.1 buckets:[1 2] n_offset:2 n_buckets:[2]}}",
		"gaugehistogram", "540000 {{count:1 counter_reset_hint:gauge buckets:[1]}}",
	}, scraped)
}
