// Package harness runs the halite binary, and real programs beside it, for
// end-to-end tests. Everything listens on loopback and ends with its test.
package harness

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is generous, since tests share a busy machine.
const Patience = 60 * time.Second

// Eventually calls check until it returns nil, and fails the test with its last
// error after [Patience].
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still after %v: %v", Patience, err)
		}
	}
}

var showOutput = flag.Bool("output", false, "log the output of every program, and not only in a test that fails")

// Process is a running program. Its output is shown if the test fails.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output syncBuffer
	exited chan struct{}
}

// Launch starts cmd, and kills it when the test ends. Of the HALITE_ variables,
// it sees only those in cmd.Env.
func Launch(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HALITE_") })
	cmd.Env = append(inherited, cmd.Env...)
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() || *showOutput {
			t.Logf("output of %v:\n%s", cmd, p.Output())
		}
	})
	return p
}

// Output returns the standard output and error so far.
func (p *Process) Output() string { return p.output.String() }

// AwaitOutput waits for the output to match pattern, and returns the first group.
func (p *Process) AwaitOutput(pattern string) string {
	p.t.Helper()
	re, deadline := regexp.MustCompile(pattern), time.After(Patience)
	for exited := false; ; {
		if match := re.FindStringSubmatch(p.Output()); match != nil {
			return match[1]
		}
		require.False(p.t, exited, "%v ended without printing %s", p.cmd, pattern)
		select {
		case <-p.exited:
			exited = true
		case <-deadline:
			p.t.Fatalf("%v did not print %s", p.cmd, pattern)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Signal sends sig and does not wait.
func (p *Process) Signal(sig os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(sig))
}

// Wait waits for the process to end and returns its exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%v is still running", p.cmd)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
