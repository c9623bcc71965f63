package querytest_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/query/export"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/query/opentsdb"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/query/remoteread"
	"github.com/halitedb/halite/tsdb"
)

func TestEveryAPISaysWhenDataIsOutOfReach(t *testing.T) {
	var db *tsdb.DB
	c := clustertest.New(t, 1, clustertest.Options{
		Node: cluster.Options{Unit: tsdb.Unit, Patience: 20 * time.Millisecond},
		Setup: func(node *clustertest.Node) {
			if node.Index > 0 {
				return // it never answers
			}
			var err error
			db, err = tsdb.Open(node.Store(), tsdb.Options{Node: node.Node})
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, db.Close()) })
		},
	})
	require.NoError(t, db.Start(t.Context()))
	querytest.Load(t, db, 0, time.Minute, `up{job="a"} 1 1`)
	url := httpkittest.Serve(t, slices.Concat(
		promapi.New(db, promapi.Options{}).Routes(), remoteread.New(db, remoteread.Options{}).Routes(),
		export.New(db).Routes(), opentsdb.New(db, opentsdb.Options{}).Routes(),
	)...)
	expect503 := func(method, path string, body []byte) {
		request, err := http.NewRequest(method, url+path, bytes.NewReader(body))
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusServiceUnavailable, response.StatusCode, "%s: %s", path, answer)
		require.Contains(t, string(answer), "the cluster is unavailable", path)
	}

	mute := c.Add()
	c.Move(tsdb.TableName, []byte{3}, mute)
	for _, path := range []string{
		"/api/v1/query?time=60&query=sum(up)", "/api/v1/query?time=60&query=up[5m]", "/api/v1/query?time=60&query=count_values(%22v%22,up)",
		"/api/v1/query_range?start=0&end=60&step=60&query=rate(up[5m])", "/api/v1/query_exemplars?query=up",
		"/api/v1/series?match[]=up", "/api/v1/labels", "/api/v1/label/job/values", "/api/v1/status/tsdb", "/federate?match[]=up",
		export.Path, "/api/query?start=1&m=sum:up", "/api/query/gexp?start=1&exp=scale(sum:up,2)", "/api/query/last?timeseries=up",
		"/api/suggest?type=tagv", "/api/search/lookup?m=up",
	} {
		expect503(http.MethodGet, path, nil)
	}
	for _, kind := range []prompb.ReadRequest_ResponseType{prompb.ReadRequest_SAMPLES, prompb.ReadRequest_STREAMED_XOR_CHUNKS} {
		message, err := (&prompb.ReadRequest{
			Queries:               []*prompb.Query{{EndTimestampMs: 60_000, Matchers: []*prompb.LabelMatcher{{Name: "job", Value: "a"}}}},
			AcceptedResponseTypes: []prompb.ReadRequest_ResponseType{kind},
		}).Marshal()
		require.NoError(t, err)
		expect503(http.MethodPost, "/api/v1/read", snappy.Encode(nil, message))
	}

	c.Move("tsdb_meta", []byte{0}, mute)
	for _, path := range []string{
		"/api/v1/metadata", "/api/suggest?type=metrics", "/api/annotation?start_time=5", "/api/annotations?start_time=5",
		"/api/uid/uidmeta?type=tagk&uid=000001", "/api/uid/tsmeta?tsuid=000001000001000001", "/api/query?start=1&tsuid=sum:000001000001000001",
	} {
		expect503(http.MethodGet, path, nil)
	}
	expect503(http.MethodPost, "/api/annotation", []byte(`{"startTime":5,"description":"x"}`))
	expect503(http.MethodPost, "/api/uid/assign", []byte(`{"metric":["new"]}`))
}
