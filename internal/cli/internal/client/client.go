// Package client sends HTTP requests that are safe to repeat, waits for a server
// that is busy or restarting, and words its errors for a person.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/ingest"
)

// patience is how long one request is tried for.
const patience = 2 * time.Minute

// ErrUnreachable marks the error for a server that has never answered.
var ErrUnreachable = errors.New("cannot connect")

// Credentials say who a client is, and whom it trusts. The zero value is nobody.
type Credentials struct {
	User, Password string
	Token          string
	// TLS, if set, is used for a HOST:PORT too.
	TLS *tls.Config
}

// Client talks to one server. It is safe for concurrent use.
type Client struct {
	URL url.URL

	http        *http.Client
	credentials Credentials
	notice      func(string)
	answered    atomic.Bool
}

// New returns a client of the server at addr, which is HOST:PORT or a URL. It
// calls notice when a request has to wait.
func New(addr string, notice func(string)) (*Client, error) {
	return NewAs(addr, Credentials{}, notice)
}

// NewAs is New for a client that has credentials.
func NewAs(addr string, credentials Credentials, notice func(string)) (*Client, error) {
	scheme := "http://"
	if credentials.TLS != nil {
		scheme = "https://"
	}
	if addr = strings.TrimSpace(addr); !strings.Contains(addr, "://") {
		addr = scheme + addr
	}
	u, err := url.Parse(addr)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The text is not repeated, since it may hold a password.
		return nil, errors.New("the address must be HOST:PORT, or a URL that begins with http:// or https://")
	}
	if credentials.TLS != nil && u.Scheme == "http" {
		return nil, errors.New("TLS is asked for, but the address begins with http://")
	}
	if u.Hostname() == "" {
		u.Host = "127.0.0.1" + u.Host
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = credentials.TLS
	ip, _ := netip.ParseAddr(u.Hostname())
	transport.DisableCompression = ip.IsLoopback() || u.Hostname() == "localhost"
	return &Client{URL: *u, credentials: credentials, notice: notice, http: &http.Client{Transport: transport, CheckRedirect: keepMethod}}, nil
}

// CloseIdle closes the connections that are kept for further requests.
func (c *Client) CloseIdle() { c.http.CloseIdleConnections() }

// keepMethod stops at a redirect that would turn a POST into a GET and lose its body.
func keepMethod(next *http.Request, via []*http.Request) error {
	if next.Method != via[0].Method || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}

// String returns the server's URL without its password.
func (c *Client) String() string { return c.URL.Redacted() }

// Request is a POST if it has a body, and otherwise a GET.
type Request struct {
	Path   string // after the client's own
	Query  url.Values
	Header http.Header
	Body   []byte
}

// StatusError is an answer other than 2xx.
type StatusError struct {
	Status  int
	Message string
	JSON    []byte // the body, if it is JSON

	server string
}

func (e *StatusError) Error() string {
	if e.JSON != nil && e.Message != "" {
		return e.Message
	}
	return fmt.Sprintf("%s answered %d %s: %s", e.server, e.Status, http.StatusText(e.Status), e.Message)
}

// Is lets a caller tell that it has to log in.
func (e *StatusError) Is(target error) bool {
	return target == access.ErrUnauthenticated && e.Status == http.StatusUnauthorized
}

// passing reports whether the same request may succeed later.
func (e *StatusError) passing() bool {
	var api struct{ ErrorType string }
	if json.Unmarshal(e.JSON, &api) == nil && api.ErrorType == "timeout" {
		return false // the query is too slow, and would be again
	}
	switch e.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// Do sends r until it succeeds or fails for good. The caller closes the body.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 100*time.Millisecond, 5*time.Second
	told := false
	return backoff.Retry(ctx, func() (*http.Response, error) { return c.try(ctx, r) },
		backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(patience),
		backoff.WithNotify(func(err error, _ time.Duration) {
			if !told {
				c.notice(fmt.Sprintf("%v (trying again for up to %v)", err, patience))
			}
			told = true
		}))
}

func (c *Client) try(ctx context.Context, r Request) (*http.Response, error) {
	target, method := c.URL, http.MethodGet
	if r.Path != "" {
		target = *target.JoinPath(r.Path)
	}
	if r.Query != nil {
		target.RawQuery = r.Query.Encode()
	}
	if r.Body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	if r.Header != nil {
		request.Header = r.Header.Clone()
	}
	if c.credentials.User != "" {
		request.SetBasicAuth(c.credentials.User, c.credentials.Password)
	} else if c.credentials.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.credentials.Token)
	}
	resp, err := c.http.Do(request)
	if err != nil {
		if cause, ok := errors.AsType[*net.OpError](err); ok {
			err = cause.Err
		} else if cause, ok := errors.AsType[*url.Error](err); ok {
			err = cause.Err
		}
		if !c.answered.Load() {
			return nil, backoff.Permanent(fmt.Errorf("%w to %s: %w", ErrUnreachable, c, err))
		}
		return nil, fmt.Errorf("lost %s: %w", c, err)
	}
	c.answered.Store(true)
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer resp.Body.Close()
	refusal := c.statusError(resp)
	if refusal.passing() {
		return nil, refusal
	}
	return nil, backoff.Permanent(refusal)
}

func (c *Client) statusError(resp *http.Response) *StatusError {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 32<<20)) // the status says enough if this fails
	e := &StatusError{Status: resp.StatusCode, server: c.String()}
	var api struct{ Error string }
	var openTSDB struct{ Error struct{ Message string } }
	if json.Unmarshal(body, &api) == nil {
		e.JSON, body = body, []byte(api.Error)
	} else if json.Unmarshal(body, &openTSDB) == nil {
		body = []byte(openTSDB.Error.Message)
	}
	if location, err := resp.Location(); err == nil {
		body = []byte("use " + location.Redacted())
	}
	e.Message = ingest.Excerpt(bytes.TrimSpace(body))
	return e
}
