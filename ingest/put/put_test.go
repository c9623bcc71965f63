package put

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

const (
	good       = `{"metric":"m","timestamp":1,"value":2,"tags":{"a":"b"}}`
	goodSample = `m{a="b"} @1000 2`
	bad        = `{"metric":"m","timestamp":-1,"value":2.5,"tags":{"a":"b"}}`
)

func start(t *testing.T) (*ingesttest.Backend, string) {
	backend := ingesttest.New(t)
	return backend, httpkittest.Serve(t, New(backend.DB, backend.Refusals).Routes()...) + "/api/put"
}

func TestFormsOfAnswer(t *testing.T) {
	f := func(query, body string, status int, want string) {
		t.Helper()
		backend, url := start(t)
		if got := ingesttest.Post(t, url+query, strings.NewReader(body)); got.Status != status || !strings.HasPrefix(got.Body, want) {
			t.Errorf("%s: got %d %s, want %d %s", query, got.Status, got.Body, status, want)
		}
		backend.AfterCrash().Expect(goodSample)
	}
	f("", good, 204, "")
	f("?sync", good, 204, "")
	f("?summary", good, 200, `{"success":1,"failed":0}`)
	f("?details=false&summary", good, 200, `{"success":1,"failed":0,"errors":[]}`)
	f("?summary&sync&sync_timeout=60000", good, 200, `{"success":1,"failed":0,"timeouts":0}`)

	mixed := "[" + bad + "," + good + "]"
	f("", mixed, 400, `{"error":{"code":400,"message":"One or more data points had errors","details":"1 refused (invalid_timestamp)`)
	f("?summary", mixed, 400, `{"success":1,"failed":1}`)
	f("?details", mixed, 400, `{"success":1,"failed":1,"errors":[`+
		`{"datapoint":{"metric":"m","timestamp":-1,"value":"2.5","tags":{"a":"b"}},"error":"Invalid timestamp"}]}`)
}

func TestManyFailuresAreCountedButNotAllListed(t *testing.T) {
	backend, url := start(t)
	got := ingesttest.Post(t, url+"?details", strings.NewReader("["+strings.Repeat("{},", maxFailures+5)+good+"]"))
	if !strings.HasPrefix(got.Body, fmt.Sprintf(`{"success":1,"failed":%d,`, maxFailures+5)) || strings.Count(got.Body, "datapoint") != maxFailures {
		t.Errorf("got %.100s with %d points", got.Body, strings.Count(got.Body, "datapoint"))
	}
	if got, want := backend.Refused(), map[string]int{"put/missing_field": maxFailures + 5}; !maps.Equal(got, want) {
		t.Errorf("refusals are %v, want %v", got, want)
	}
}

func gzipped(t *testing.T, text string) io.Reader {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return &b
}

func TestBodies(t *testing.T) {
	f := func(query string, body io.Reader, encoding string, status int, samples ...string) {
		t.Helper()
		backend, url := start(t)
		got := ingesttest.Post(t, url+query, body, "Content-Encoding", encoding, "Content-Type", "text/plain")
		if got.Status != status {
			t.Errorf("got %d %s, want %d", got.Status, got.Body, status)
		}
		backend.Expect(samples...)
	}
	f("", gzipped(t, good), "gzip", 204, goodSample)
	f("", io.MultiReader(strings.NewReader(good)), "", 204, goodSample) // of unknown length, so chunked
	f("", strings.NewReader(good), "gzip", 400)
	f("", gzipped(t, good+strings.Repeat(" ", ingest.MaxBodySize)), "gzip", 413)
	f("", strings.NewReader(strings.Replace(good, `"b"`, "\"\\n\xff\"", 1)), "", 400)
	f("?sync_timeout=soon", strings.NewReader(good), "", 400)
}

func TestFailedSyncAsksForARetry(t *testing.T) {
	backend, url := start(t)
	backend.OnSync(func() error { return errors.New("disk on fire") })
	got := ingesttest.Post(t, url+"?details", strings.NewReader("["+bad+","+good+"]"))
	if got.Status != http.StatusServiceUnavailable || got.Header.Get("Retry-After") == "" || !strings.Contains(got.Body, "disk on fire") {
		t.Errorf("got %+v", got)
	}
}

func TestSyncTimeout(t *testing.T) {
	backend, url := start(t)
	backend.OnSync(func() error { time.Sleep(300 * time.Millisecond); return nil })
	got := ingesttest.Post(t, url+"?summary&sync_timeout=10", strings.NewReader(good))
	if want := `{"success":0,"failed":0,"timeouts":1}`; got.Status != http.StatusBadRequest || got.Body != want {
		t.Errorf("got %d %s, want 400 %s", got.Status, got.Body, want)
	}
}
