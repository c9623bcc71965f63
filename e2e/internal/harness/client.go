package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"
)

// Client talks to Halite or Prometheus. Its methods fail the test on any
// error, except those that return one, which any goroutine may call.
type Client struct {
	Address string // host:port; the first, if there are several

	t         testing.TB
	http      *http.Client
	addresses []string
	turn      atomic.Uint64
}

// NewClient returns a client that sends each request to the next of the addresses.
func NewClient(t testing.TB, addresses ...string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 16}
	t.Cleanup(transport.CloseIdleConnections)
	return &Client{Address: addresses[0], t: t, http: &http.Client{Transport: transport, Timeout: Patience}, addresses: addresses}
}

// Within returns a client of the same servers that gives a request up after timeout.
func (c *Client) Within(timeout time.Duration) *Client {
	hasty := NewClient(c.t, c.addresses...)
	hasty.http.Timeout = timeout
	return hasty
}

func (c *Client) next() string { return c.addresses[c.turn.Add(1)%uint64(len(c.addresses))] }

// Response is a whole HTTP answer.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// StatusError is an answer that is no success.
type StatusError Response

func (e *StatusError) Error() string { return fmt.Sprint(e.Status, " ", e.Body) }

// TryOK is Try for a request that should succeed. Any other answer is a *StatusError.
func (c *Client) TryOK(method, path, body string, headers ...string) (string, error) {
	resp, err := c.Try(method, path, body, headers...)
	if err == nil && resp.Status/100 != 2 {
		err = fmt.Errorf("%s %s: %w", method, path, (*StatusError)(&resp))
	}
	return resp.Body, err
}

// TryJSON decodes the answer to a GET into dst.
func (c *Client) TryJSON(path string, dst any) error {
	body, err := c.TryOK("GET", path, "")
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), dst)
}

// Try sends a request with headers of the form "Name: value".
func (c *Client) Try(method, path, body string, headers ...string) (Response, error) {
	request, err := http.NewRequest(method, "http://"+c.next()+path, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	resp, err := c.http.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return Response{resp.StatusCode, resp.Header, string(text)}, err
}

// Do is Try for a request that must get an answer, of any status.
func (c *Client) Do(method, path, body string, headers ...string) Response {
	c.t.Helper()
	resp, err := c.Try(method, path, body, headers...)
	require.NoError(c.t, err)
	return resp
}

// OK is Do for a request that must succeed. It returns the answer's body.
func (c *Client) OK(method, path, body string, headers ...string) string {
	c.t.Helper()
	answer, err := c.TryOK(method, path, body, headers...)
	require.NoError(c.t, err)
	return answer
}

// GetJSON is TryJSON for a request that must succeed.
func (c *Client) GetJSON(path string, dst any) {
	c.t.Helper()
	require.NoError(c.t, c.TryJSON(path, dst))
}

// RemoteWrite sends series by remote write 1.0, and returns nil if they were acknowledged.
func (c *Client) RemoteWrite(series []prompb.TimeSeries) error {
	message, err := (&prompb.WriteRequest{Timeseries: series}).Marshal()
	if err != nil {
		return err
	}
	resp, err := c.Try("POST", "/api/v1/write", string(snappy.Encode(nil, message)),
		"Content-Type: application/x-protobuf", "Content-Encoding: snappy")
	if err == nil && resp.Status != http.StatusNoContent {
		err = fmt.Errorf("remote write: %w", (*StatusError)(&resp))
	}
	return err
}

// Vector evaluates PromQL that gives an instant vector.
func (c *Client) Vector(expr string, at model.Time) model.Vector {
	c.t.Helper()
	return query[model.Vector](c, "query", url.Values{"query": {expr}, "time": {at.String()}})
}

// Matrix evaluates PromQL that gives a range vector.
func (c *Client) Matrix(expr string, at model.Time) model.Matrix {
	c.t.Helper()
	return query[model.Matrix](c, "query", url.Values{"query": {expr}, "time": {at.String()}})
}

// Range evaluates PromQL at each step from start to end.
func (c *Client) Range(expr string, start, end model.Time, step time.Duration) model.Matrix {
	c.t.Helper()
	return query[model.Matrix](c, "query_range",
		url.Values{"query": {expr}, "start": {start.String()}, "end": {end.String()}, "step": {model.Duration(step).String()}})
}

func query[Result any](c *Client, endpoint string, parameters url.Values) Result {
	c.t.Helper()
	var answer struct{ Data struct{ Result Result } }
	c.GetJSON("/api/v1/"+endpoint+"?"+parameters.Encode(), &answer)
	return answer.Data.Result
}

// Region is one entry of /api/admin/regions.
type Region struct {
	Table, Start, End, Node string
	Bytes, Writes, Reads    int64
}

// Regions lists the regions of one of Halite's tables.
func (c *Client) Regions(table string) (regions []Region) {
	c.t.Helper()
	var all []Region
	c.GetJSON("/api/admin/regions", &all)
	for _, r := range all {
		if r.Table == table {
			regions = append(regions, r)
		}
	}
	return regions
}

// Dial opens a connection that lasts until the test ends, and sends text on it.
func (c *Client) Dial(text string) *net.TCPConn {
	c.t.Helper()
	conn, err := net.Dial("tcp", c.next())
	require.NoError(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	require.NoError(c.t, conn.SetDeadline(time.Now().Add(Patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(c.t, err)
	return conn.(*net.TCPConn)
}

// Telnet sends text as nc -N does, and returns all the replies. The server has
// stored the good lines by then.
func (c *Client) Telnet(text string) string {
	c.t.Helper()
	conn := c.Dial(text)
	require.NoError(c.t, conn.CloseWrite())
	replies, err := io.ReadAll(conn)
	require.NoError(c.t, err)
	return string(replies)
}
