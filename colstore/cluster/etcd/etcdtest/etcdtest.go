// Package etcdtest runs a real etcd on loopback for the length of a test.
package etcdtest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// Server is an etcd of one member. Its methods fail the test if they cannot do their work.
type Server struct {
	Address string // HOST:PORT

	t       testing.TB
	program string
	dir     string
	flags   []string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start runs the etcd on PATH, in TLS if flags has --cert-file. Without one, the test
// is skipped, or fails if CI=true.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	program, err := exec.LookPath("etcd")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("etcd is not on PATH; install it to run this test")
	}
	require.NoError(t, err)
	s := &Server{Address: FreeAddress(t), t: t, program: program, dir: t.TempDir(), flags: flags}
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// FreeAddress returns a port on loopback that a server can come back to, since it lies
// below those that the system gives out.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for tries := 0; ; tries++ {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(22000))
		listener, err := net.Listen("tcp", address)
		if err == nil || tries == 100 {
			require.NoError(t, err)
			require.NoError(t, listener.Close())
			return address
		}
	}
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // it may have ended already
		<-s.exited
	}
}

// Signal sends sig, such as SIGSTOP.
func (s *Server) Signal(sig os.Signal) { require.NoError(s.t, s.cmd.Process.Signal(sig)) }

// Wipe kills the server and deletes all that it stored.
func (s *Server) Wipe() {
	s.Kill()
	require.NoError(s.t, os.RemoveAll(filepath.Join(s.dir, "data")))
}

// Restart starts a killed server at the same address, and waits until it serves.
func (s *Server) Restart() {
	t := s.t
	t.Helper()
	const peerURL = "http://127.0.0.1:0"
	url := "http://" + s.Address
	if slices.Contains(s.flags, "--cert-file") {
		url = "https://" + s.Address
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command(s.program, append([]string{
		"--data-dir", filepath.Join(s.dir, "data"), "--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", "default=" + peerURL,
		"--heartbeat-interval", "20", "--election-timeout", "200", "--enable-grpc-gateway=false",
	}, s.flags...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, log, log // no ETCD_ variable counts
	require.NoError(t, cmd.Start())
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // it is killed in the end
		close(exited)
	}()

	for deadline := time.After(patience); ; {
		said, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		if strings.Contains(string(said), "ready to serve client requests") {
			return
		}
		select {
		case <-exited:
			t.Fatalf("etcd ended:\n%s", said)
		case <-deadline:
			t.Fatalf("etcd does not serve:\n%s", said)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
