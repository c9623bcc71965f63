package s3test

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/signer"
	"github.com/stretchr/testify/require"
)

// Fault is what a proxy does to a request. The zero Fault passes it on.
type Fault struct {
	// Delay comes first. A request whose client gives up meanwhile is dropped.
	Delay time.Duration
	// Status, if set, is the answer, and the server never sees the request.
	Status int
	// DropReply lets the server do the work, then breaks the connection.
	DropReply bool
	// IgnoreConditions takes If-None-Match off the request.
	IgnoreConditions bool
	// Garble changes a byte of the request's body.
	Garble bool
}

// Proxy stands before a server.
type Proxy struct {
	Endpoint
	forward *httputil.ReverseProxy
	choose  atomic.Pointer[func(*http.Request) Fault]
}

// Proxy starts a proxy on loopback, which runs until the test ends.
func (e Endpoint) Proxy(t testing.TB) *Proxy {
	t.Helper()
	target, err := url.Parse(string(e))
	require.NoError(t, err)
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	p := &Proxy{forward: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host // it is signed
		},
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
	}}
	p.Set(Fault{})
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	p.Endpoint = Endpoint(server.URL)
	return p
}

// Set applies a fault to every request from now on.
func (p *Proxy) Set(f Fault) { p.SetFunc(func(*http.Request) Fault { return f }) }

// SetFunc has choose, which is called concurrently, pick each request's fault.
func (p *Proxy) SetFunc(choose func(*http.Request) Fault) { p.choose.Store(&choose) }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body) // only then does the server notice a client that leaves
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	fault := (*p.choose.Load())(r)
	select {
	case <-time.After(fault.Delay):
	case <-r.Context().Done():
		return
	}
	if fault.Garble && len(body) > 0 {
		body[len(body)/2]++
	}
	if fault.IgnoreConditions && r.Header.Get("If-None-Match") != "" {
		r.Header.Del("If-None-Match")
		r.Header.Del("Content-Length")
		r = signer.SignV4(*r, AccessKey, SecretKey, "", Region)
	}
	switch {
	case fault.Status != 0:
		w.WriteHeader(fault.Status)
	case fault.DropReply:
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	default:
		p.forward.ServeHTTP(w, r)
	}
}
