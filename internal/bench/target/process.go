package target

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/internal/bench/workload"
)

// patience bounds each wait for a server: to start, to answer, to compact or to stop.
const patience = 10 * time.Minute

// A Process is one run of a Program. In a cluster it is the first node, which stands for them all.
type Process struct {
	// WriteAddr takes samples in the protocol given to Start.
	WriteAddr string
	// RESTAddr and ThriftAddr are set if the program runs WithGateways.
	RESTAddr, ThriftAddr string

	program         Program
	protocol        workload.Protocol
	dir, data, addr string
	cmd             *exec.Cmd
	client          *fasthttp.HostClient
	exited          chan struct{}
	exitErr         error // valid once exited is closed
	last            Usage
	others          []*Process // the rest of a cluster
}

// Start runs the program and waits until it is ready. Its data and its log are in dir, where a later Start finds them.
// The process is killed if ctx ends.
func (prog Program) Start(ctx context.Context, dir string, protocol workload.Protocol) (*Process, error) {
	if prog.IsCluster() {
		return prog.startCluster(ctx, dir, protocol)
	}
	return prog.startProcess(ctx, dir, protocol)
}

func (prog Program) startProcess(ctx context.Context, dir string, protocol workload.Protocol) (*Process, error) {
	addr, err := freeAddr()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	p := &Process{
		WriteAddr: addr, program: prog, protocol: protocol, dir: dir, data: filepath.Join(dir, "data"), addr: addr,
		client: newClient(addr), exited: make(chan struct{}),
	}
	args, err := prog.args(p)
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(p.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd = exec.CommandContext(ctx, prog.binary, args...)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start: %w", err)
	}
	go func() {
		p.exitErr = p.cmd.Wait()
		close(p.exited)
	}()
	err = p.poll(ctx, 10*time.Millisecond, func() (bool, error) {
		_, err := p.Get(ctx, "/-/ready")
		return err == nil, nil
	})
	if err != nil {
		p.Kill()
		return nil, fmt.Errorf("start: %w", err)
	}
	return p, nil
}

// WriteAddrs returns the WriteAddr of each node.
func (p *Process) WriteAddrs() []string {
	addrs := []string{p.WriteAddr}
	for _, node := range p.others {
		addrs = append(addrs, node.WriteAddr)
	}
	return addrs
}

// Importer returns the command that imports into p the files added to its arguments, or nil if there is none.
func (p *Process) Importer(ctx context.Context) *exec.Cmd {
	if p.program.importArgs == nil {
		return nil
	}
	return exec.CommandContext(ctx, p.program.binary, p.program.importArgs(p)...)
}

func freeAddr() (string, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// Settle makes all acknowledged samples visible to queries and waits for background work to end.
func (p *Process) Settle(ctx context.Context) error {
	if p.program.publish != nil {
		if err := p.program.publish(ctx, p); err != nil {
			return err
		}
	}
	const window, idle = 250 * time.Millisecond, 25 * time.Millisecond
	before := p.Usage().CPU
	return p.poll(ctx, window, func() (bool, error) {
		spent := p.Usage().CPU - before
		before += spent
		return spent < idle, nil
	})
}

// Compact has the server flush and merge all it holds, and waits until it has.
func (p *Process) Compact(ctx context.Context) error {
	if p.program.compact != nil {
		if err := p.program.compact(ctx, p); err != nil {
			return fmt.Errorf("compact: %w", err)
		}
	}
	return p.Settle(ctx)
}

// Stop asks the process to stop cleanly and waits until it has.
func (p *Process) Stop() (err error) {
	p.client.CloseIdleConnections()
	p.Usage()
	nodes := append([]*Process{p}, p.others...)
	for _, node := range nodes {
		if err := node.cmd.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
	}
	for _, node := range nodes {
		err = errors.Join(err, node.awaitStop())
	}
	return err
}

func (p *Process) awaitStop() error {
	defer time.AfterFunc(patience, p.Kill).Stop()
	for {
		select {
		case <-time.After(10 * time.Millisecond):
			p.Usage() // the final flush may set the peak
		case <-p.exited:
			if p.exitErr != nil {
				return fmt.Errorf("stop: %w", p.exitError())
			}
			return nil
		}
	}
}

// Kill ends the process, unless it has ended already.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
	for _, node := range p.others {
		node.Kill()
	}
}

// Explain adds to err how the process ended, if it died of itself.
func (p *Process) Explain(err error) error {
	if err == nil || errors.Is(err, errExited) {
		return err
	}
	select {
	case <-p.exited:
		return errors.Join(err, p.exitError())
	case <-time.After(100 * time.Millisecond): // its sockets close a moment before it can be reaped
		return err
	}
}

// poll calls done after each interval until it returns true or an error.
func (p *Process) poll(ctx context.Context, interval time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.exited:
			return p.exitError()
		case <-time.After(interval):
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
}

var errExited = errors.New("the server ended")

var goCrash = regexp.MustCompile(`(?m)^(panic|fatal error): `)

// exitError quotes the end of the log or, if the server crashed, the start of the crash.
func (p *Process) exitError() error {
	const shown = 2000
	log, _ := os.ReadFile(p.logPath())
	from := max(0, len(log)-shown)
	if crash := goCrash.FindIndex(log); crash != nil {
		from = crash[0]
	}
	return fmt.Errorf("%w (%s); from its log:\n%s", errExited, p.cmd.ProcessState, log[from:min(len(log), from+shown)])
}

func (p *Process) logPath() string { return filepath.Join(p.dir, "log") }
