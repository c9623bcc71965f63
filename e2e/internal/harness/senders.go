package harness

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// launchWithConfig runs a program in a directory of its own, where config.yml holds config.
func launchWithConfig(t testing.TB, program, config string, args ...string) *Process {
	t.Helper()
	cmd := exec.Command(Need(t, program), args...)
	cmd.Dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, "config.yml"), []byte(config), 0o600))
	return Launch(t, cmd)
}

// StartPrometheus3 is StartPrometheus for version 3, which is on PATH as prometheus3.
func StartPrometheus3(t testing.TB, config string, flags ...string) *Client {
	t.Helper()
	p := launchWithConfig(t, "prometheus3", config, append(flags,
		"--config.file=config.yml", "--web.listen-address=127.0.0.1:0", "--scrape.discovery-reload-interval=100ms")...)
	p.AwaitOutput(`(Server is ready to receive web requests)`)
	return NewClient(t, p.AwaitOutput(listeningOn))
}

// StartVmagent runs a real vmagent that scrapes as config says and writes to address.
func StartVmagent(t testing.TB, config, address string, flags ...string) *Process {
	t.Helper()
	return launchWithConfig(t, "vmagent", config, append(flags, "-promscrape.config=config.yml", "-httpListenAddr=127.0.0.1:0",
		"-remoteWrite.url=http://"+address+"/api/v1/write", "-remoteWrite.flushInterval=100ms")...)
}

// A Tap passes requests on to a server, and notes their kinds.
type Tap struct {
	Address string // host:port

	mu    sync.Mutex
	kinds []string
}

// NewTap returns a Tap in front of the server at address.
func NewTap(t testing.TB, address string) *Tap {
	tap := new(Tap)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ModifyResponse = func(r *http.Response) error {
		kind := fmt.Sprint(r.Request.Header.Get("Content-Type"), " ", r.Request.Header.Get("Content-Encoding"), " ", r.StatusCode)
		tap.mu.Lock()
		defer tap.mu.Unlock()
		if !slices.Contains(tap.kinds, kind) {
			tap.kinds = append(tap.kinds, kind)
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	tap.Address = server.Listener.Addr().String()
	return tap
}

// Kinds returns each distinct "CONTENT-TYPE CONTENT-ENCODING STATUS" so far.
func (t *Tap) Kinds() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.kinds)
}
