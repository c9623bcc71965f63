package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
)

const (
	dialTimeout = 10 * time.Second
	// idleTimeout is shorter than the server's, so that no request meets a closing connection.
	idleTimeout  = 5 * time.Minute
	maxIdleConns = 256
	// maxRefusalSize is how much of a stranger's answer an error quotes.
	maxRefusalSize = 512
)

// Client is the Service of a server. Goroutines may share it. A call has no time
// limit but that of its context.
//
// A write that fails for the network or its context may have been applied.
type Client struct {
	base          string // the URL of a call, less its name
	server        string // for messages, so without a password
	authorization string // the header, if any
	http          *http.Client
	closed        atomic.Bool
	carrier       Carrier // if set, takes the place of HTTP
}

var _ service.Service = (*Client)(nil)

// Dial returns a client of the server at addr, which is HOST:PORT or a URL. It
// connects only when it is first used, and again after a connection is lost.
func Dial(addr string, options ...Option) (*Client, error) {
	var d dialing
	for _, option := range options {
		option(&d)
	}
	text, scheme := strings.TrimSpace(addr), "http://"
	if d.tls != nil {
		scheme = "https://"
	}
	if !strings.Contains(text, "://") {
		text = scheme + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("the address %q is neither HOST:PORT nor an http or https URL", addr[strings.LastIndex(addr, "@")+1:]) // less any password
	}
	if d.tls != nil && u.Scheme == "http" {
		return nil, fmt.Errorf("TLS is asked for, but the address %s is plain http", u.Redacted())
	}
	return &Client{base: u.JoinPath(pathPrefix).String(), server: u.Redacted(), authorization: d.authorization, http: &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:     d.tls,
			TLSHandshakeTimeout: dialTimeout,
			MaxIdleConnsPerHost: maxIdleConns,
			IdleConnTimeout:     idleTimeout,
			DisableCompression:  true,
			ReadBufferSize:      32 << 10,
			WriteBufferSize:     32 << 10,
		},
	}}, nil
}

// Close drops the idle connections, and makes later calls fail with
// colstore.ErrClosed. Open scans and loads must still be closed.
func (c *Client) Close() {
	c.closed.Store(true)
	c.http.CloseIdleConnections()
}

// open makes a call, and returns the body of its answer if it succeeded.
func (c *Client) open(ctx context.Context, call string, request []byte) (body io.ReadCloser, size int64, _ error) {
	if c.closed.Load() {
		return nil, 0, colstore.ErrClosed
	}
	if len(request) > MaxRequestSize {
		return nil, 0, invalid(fmt.Errorf("the call takes %d bytes, and a server accepts %d", len(request), MaxRequestSize))
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+call, bytes.NewReader(request))
	if err != nil {
		return nil, 0, err
	}
	if c.authorization != "" {
		r.Header.Set("Authorization", c.authorization)
	}
	response, err := c.http.Do(r)
	if err != nil {
		return nil, 0, c.broken(ctx, errors.Unwrap(err)) // without the method and URL
	}
	contentType := response.Header.Get("Content-Type")
	if contentType == answerType && response.StatusCode == http.StatusOK {
		return response.Body, response.ContentLength, nil
	}
	defer response.Body.Close()
	if contentType != errorType {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalSize)) // the status is enough
		return nil, 0, c.foreignError(response, bytes.TrimSpace(text))
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxFrameSize))
	if err != nil {
		return nil, 0, c.broken(ctx, err)
	}
	return nil, 0, decodeError(text)
}

// foreignError words an answer from in front of the tables: the server's check of
// credentials, a proxy, or another program.
func (c *Client) foreignError(response *http.Response, text []byte) error {
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return fmt.Errorf("%w: %s says %q", access.ErrUnauthenticated, c.server, text)
	case http.StatusServiceUnavailable:
		if response.Header.Get("Retry-After") != "" {
			return busyError(fmt.Sprintf("%s is busy: %q", c.server, text))
		}
	case http.StatusForbidden:
		return fmt.Errorf("%w: %s says %q", access.ErrDenied, c.server, text)
	}
	return fmt.Errorf("%s does not answer as Halite's tables do: %s: %q", c.server, response.Status, text)
}

// call makes a call whose answer is not streamed.
func (c *Client) call(ctx context.Context, call string, request []byte) ([]byte, error) {
	if c.carrier != nil {
		return c.carrier(ctx, call, request)
	}
	body, size, err := c.open(ctx, call, request)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	answer := bytes.NewBuffer(make([]byte, 0, min(size, maxFrameSize)+bytes.MinRead))
	_, err = answer.ReadFrom(body)
	return answer.Bytes(), c.broken(ctx, err)
}

// broken words a failure, if there is one, to reach or understand the server.
func (c *Client) broken(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, io.EOF): // which a caller might take for a proper end
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("%s: %w", c.server, err)
}

// Get implements [service.Data].
func (c *Client) Get(ctx context.Context, table string, read service.Read, rows ...[]byte) ([][]colstore.Cell, error) {
	e := newRequest(table)
	e.read(&read)
	e.keys(rows)
	answer, err := c.call(ctx, callGet, e.buf)
	if err != nil {
		return nil, err
	}
	d := decodeAnswer(answer)
	cells := decodeList(d, (*decoder).cells)
	if d.end() != nil || len(cells) != len(rows) {
		return nil, c.broken(ctx, errMalformed)
	}
	return cells, nil
}

// Mutate implements [service.Data]. A long list takes several requests, in turn.
func (c *Client) Mutate(ctx context.Context, table string, mutations ...*colstore.Mutation) error {
	b := batch{client: c, call: callMutate, name: table}
	for _, m := range mutations {
		if err := b.add(ctx, m); err != nil {
			return err
		}
	}
	return b.send(ctx)
}

// Apply implements [service.Data].
func (c *Client) Apply(ctx context.Context, table string, check *colstore.Check, m *colstore.Mutation) (colstore.Result, error) {
	e := newRequest(table)
	e.check(check)
	e.mutation(m)
	answer, err := c.call(ctx, callApply, e.buf)
	if err != nil {
		return colstore.Result{}, err
	}
	d := decodeAnswer(answer)
	result := d.result()
	if err := d.end(); err != nil {
		return colstore.Result{}, c.broken(ctx, err)
	}
	return result, nil
}
