package harness

import (
	"errors"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
)

// Server is a running `halite serve`, with a client for it.
type Server struct {
	*Process
	*Client
}

// Serve starts a server on dir and a free loopback port, and waits until it is ready.
func Serve(t testing.TB, dir string, flags ...string) Server {
	t.Helper()
	return StartServer(t, Halite(t, append([]string{"serve", "--data", dir, "--listen", "127.0.0.1:0"}, flags...)...))
}

// StartServer is Serve for a command that the test has put together.
func StartServer(t testing.TB, cmd *exec.Cmd) Server {
	t.Helper()
	return awaitServer(Launch(t, cmd))
}

func awaitServer(p *Process) Server {
	p.t.Helper()
	return Server{p, NewClient(p.t, p.AwaitOutput(`msg=listening address=(\S+)\s`))}
}

// Stop sends SIGTERM and requires a clean exit.
func (s Server) Stop() {
	t := s.Process.t
	t.Helper()
	s.Signal(syscall.SIGTERM)
	require.Zero(t, s.Wait(), "exit code")
	require.NotContains(t, s.Output(), "level=ERROR")
}

// ScanTable opens a stopped server's directory as a plain colstore, and shows
// visit every cell of a table.
func ScanTable(t testing.TB, dir, name string, visit func(*colstore.Cell)) {
	t.Helper()
	files, err := storage.OpenDir(dir)
	require.NoError(t, err)
	store, err := colstore.Open(colstore.Options{Storage: files})
	require.NoError(t, err)
	defer func() { require.NoError(t, errors.Join(store.Close(), files.Close())) }()

	table, err := store.Table(name)
	require.NoError(t, err)
	scanner, err := table.Scan(colstore.Selection{})
	require.NoError(t, err)
	defer scanner.Close()
	for scanner.Next() {
		visit(scanner.Cell())
	}
	require.NoError(t, scanner.Err())
}
