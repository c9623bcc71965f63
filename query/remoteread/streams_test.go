package remoteread_test

import (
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
