package remoteread_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/remoteread"
)

func TestStreamsUnderWayAreBounded(t *testing.T) {
	gate := admission.New(admission.Options{Memory: 64 << 20, Patience: time.Hour})
	handler := remoteread.New(openNoisy(t, 1, 10), remoteread.Options{Gate: gate, Timeout: 200 * time.Millisecond}).Routes()[0].Handler
	request := encode(t, prompb.ReadRequest_STREAMED_XOR_CHUNKS, everything())
	for range 2000 {
		rc := new(fasthttp.RequestCtx) // whose answer nobody takes
		t.Cleanup(func() {
			rc.Response.Reset()
			rc.ResetUserValues()
		})
		rc.Request.SetBody(request)
		if handler(rc); rc.Response.StatusCode() != fasthttp.StatusOK {
			require.Equal(t, fasthttp.StatusServiceUnavailable, rc.Response.StatusCode())
			return
		}
	}
	t.Fatal("2,000 streams, each of which may build a frame of 1 MiB, are open within 64 MiB")
}

// Without chunks, a streamed answer is built in memory, and so can outgrow a light place.
func TestAnAnswerThatStartsAgainOverHTTP10IsWhole(t *testing.T) {
	gate := admission.New(admission.Options{Memory: 16 << 20})
	handler := remoteread.New(openNoisy(t, 10, 10_000), remoteread.Options{Gate: gate}).Routes()[0].Handler
	read := func() *fasthttp.Response {
		rc := new(fasthttp.RequestCtx)
		rc.Init(new(fasthttp.Request), nil, nil)
		rc.Request.Header.SetProtocol("HTTP/1.0")
		rc.Request.SetBody(encode(t, asChunks, everything()))
		handler(rc)
		rc.ResetUserValues()
		return &rc.Response
	}
	want := read().Body()
	require.Greater(t, len(want), 512<<10)

	taken := make(chan struct{})
	go func() {
		_ = gate.Run(t.Context(), nil, time.Hour, func(context.Context) error {
			close(taken)
			time.Sleep(200 * time.Millisecond)
			return nil
		})
	}()
	<-taken
	got := read()
	require.Equal(t, fasthttp.StatusOK, got.StatusCode())
	require.True(t, bytes.Equal(want, got.Body()))
}
