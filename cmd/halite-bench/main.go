// Command halite-bench measures Halite beside its peers. docs/benchmark.md describes the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/halitedb/halite/internal/bench"
	"github.com/halitedb/halite/internal/bench/target"
	"github.com/halitedb/halite/internal/bench/workload"
)

type command struct {
	Workloads []string `arg:"" default:"devops" help:"What to run: ${workloads}, or all. The default is devops."`

	Halite     string   `placeholder:"BINARY" help:"The halite binary, which all workloads but ycsb need."`
	HaliteFlag []string `sep:"none" placeholder:"FLAG" help:"One more argument for halite serve, as in --halite-flag=--memory=1GiB. Repeatable."`
	Peer       string   `placeholder:"BINARY" help:"The victoria-metrics binary."`
	Prometheus string   `placeholder:"BINARY" help:"A prometheus binary, as a further peer."`
	SkipPeer   bool     `help:"Run Halite alone."`

	Nodes   int    `and:"cluster" placeholder:"N" help:"Also run a cluster of this many nodes of Halite."`
	Etcd    string `and:"cluster" placeholder:"ADDR" help:"The cluster's etcd, which must be running."`
	Storage string `and:"cluster" placeholder:"URL" help:"The cluster's s3://BUCKET/PREFIX, reached as the AWS_* variables say."`

	Seed    uint64        `default:"1" help:"Chooses the generated data and the parameters of the queries."`
	Scale   float64       `default:"1" help:"Multiplies the number of series, or of rows and operations."`
	Day     time.Time     `format:"2006-01-02" default:"${yesterday}" help:"The UTC day on which the data ends."`
	Capture string        `default:"testdata/scrapes.jsonl.gz" help:"The recorded scrapes that real, fleet and churn play."`
	Rounds  int           `default:"5" help:"How often the query suite is gone through on a quiet server."`
	Live    time.Duration `default:"10s" help:"How long ingest goes on beside the queries."`

	JSON    string `name:"json" placeholder:"FILE" help:"Also write the figures to this file."`
	Profile string `placeholder:"DIR" help:"Keep CPU profiles of Halite here, a directory for each stage."`
	Dir     string `type:"existingdir" placeholder:"DIR" help:"Where the load and the servers' data go. The default is the temporary directory."`
	Keep    bool   `help:"Leave the servers' data and logs there."`
}

// figures is the content of the JSON file.
type figures struct {
	Seed    uint64          `json:"seed"`
	Scale   float64         `json:"scale"`
	Day     string          `json:"day"`
	CPUs    int             `json:"cpus"`
	Reports []*bench.Report `json:"reports"`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "halite-bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var c command
	parser := kong.Must(&c,
		kong.Name("halite-bench"),
		kong.Description("Send Halite and its peers the same load, one after the other, and compare what it costs them."),
		kong.Writers(stdout, stderr),
		kong.Vars{
			"workloads": strings.Join(workloadNames(), ", "),
			"yesterday": yesterday().Format(time.DateOnly),
		})
	if _, err := parser.Parse(args); err != nil {
		return err
	}
	servers, err := c.servers()
	if err != nil {
		return err
	}
	workloads, err := c.workloads()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(c.Dir, "halite-bench-")
	if err != nil {
		return err
	}
	if c.Keep {
		fmt.Fprintln(stderr, "data and logs stay in", dir)
	} else {
		defer os.RemoveAll(dir)
	}
	return c.measure(ctx, workloads, stdout, bench.Config{
		Servers: servers, Dir: dir, Keep: c.Keep, Seed: c.Seed, Rounds: c.Rounds, Live: c.Live,
		Scale: c.Scale, SkipPeer: c.SkipPeer, ProfileDir: c.Profile, Progress: stderr,
	})
}

func yesterday() time.Time { return time.Now().UTC().AddDate(0, 0, -1) }

// Validate is called by the parser.
func (c *command) Validate() error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("CPU time and memory are read from /proc, so the benchmark runs on Linux only")
	case !(c.Scale > 0 && c.Scale <= 1000):
		return fmt.Errorf("scale %v is not above 0 and at most 1000", c.Scale)
	case c.Storage != "" && c.Nodes < 1:
		return errors.New("--nodes must be above zero")
	case c.Rounds < 1 || c.Live <= 0:
		return errors.New("--rounds and --live must be above zero")
	case c.Day.After(yesterday()):
		return errors.New("--day must be a day that has ended")
	}
	return nil
}

// servers returns those that the named workloads need.
func (c *command) servers() ([]target.Program, error) {
	if !slices.ContainsFunc(c.Workloads, func(name string) bool { return name != "ycsb" }) {
		return nil, nil
	}
	if c.Halite == "" {
		return nil, errors.New("name the halite binary with --halite")
	}
	servers := []target.Program{target.Halite(c.Halite, c.HaliteFlag...)}
	if c.Nodes > 0 {
		servers = append(servers, target.HaliteCluster(c.Halite, c.Nodes, c.Etcd, c.Storage, c.HaliteFlag...))
	}
	_, err := exec.LookPath(c.Halite)
	if err != nil || c.SkipPeer || !slices.ContainsFunc(c.Workloads, func(name string) bool { return tableWorkloads[name] == nil }) {
		return servers, err
	}
	for _, peer := range []struct {
		binary  string
		program func(string) target.Program
	}{{c.Peer, target.VictoriaMetrics}, {c.Prometheus, target.Prometheus}} {
		if peer.binary == "" {
			continue
		}
		if _, err := exec.LookPath(peer.binary); err != nil {
			return nil, err
		}
		servers = append(servers, peer.program(peer.binary))
	}
	if len(servers) == 1 {
		return nil, errors.New("name a peer with --peer or --prometheus, or run Halite alone with --skip-peer")
	}
	return servers, nil
}

// A runner measures one workload.
type runner func(context.Context, bench.Config) (*bench.Report, error)

// tableWorkloads are those of the wide-column store.
var tableWorkloads = map[string]runner{"ycsb": bench.RunYCSB, "gateways": bench.RunGateways}

func workloadNames() []string {
	return append(workload.Names(), slices.Sorted(maps.Keys(tableWorkloads))...)
}

func (c *command) workloads() ([]runner, error) {
	names := c.Workloads
	if slices.Contains(names, "all") {
		names = workloadNames()
	}
	var runners []runner
	for i, name := range names {
		switch {
		case !slices.Contains(workloadNames(), name):
			return nil, fmt.Errorf("no workload %q: choose from %s", name, strings.Join(workloadNames(), ", "))
		case slices.Contains(names[:i], name):
			return nil, fmt.Errorf("workload %q is named twice", name)
		case tableWorkloads[name] != nil:
			runners = append(runners, tableWorkloads[name])
			continue
		}
		w, err := workload.New(name, workload.Options{Seed: c.Seed, Scale: c.Scale, Day: c.Day, Capture: c.Capture})
		if err != nil {
			return nil, err
		}
		runners = append(runners, func(ctx context.Context, cfg bench.Config) (*bench.Report, error) { return bench.Run(ctx, w, cfg) })
	}
	return runners, nil
}

func (c *command) measure(ctx context.Context, workloads []runner, stdout io.Writer, cfg bench.Config) error {
	all := figures{Seed: c.Seed, Scale: c.Scale, Day: c.Day.Format(time.DateOnly), CPUs: runtime.NumCPU()}
	fmt.Fprintf(stdout, "Seed %d, scale %g, day %s, %d CPUs. A ratio is its column divided by the first: above 1, the first is better.\n",
		all.Seed, all.Scale, all.Day, all.CPUs)
	// The file is written as figures come, and once before, so that a bad path costs no run.
	if err := c.writeJSON(all); err != nil {
		return err
	}
	var problems int
	for _, run := range workloads {
		report, err := run(ctx, cfg)
		if err != nil {
			return err
		}
		all.Reports, problems = append(all.Reports, report), problems+len(report.Problems)
		if err := errors.Join(report.WriteText(stdout), c.writeJSON(all)); err != nil {
			return err
		}
	}
	if problems > 0 {
		return fmt.Errorf("the run failed: see the lines marked PROBLEM (%d)", problems)
	}
	return nil
}

func (c *command) writeJSON(all figures) error {
	if c.JSON == "" {
		return nil
	}
	text, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(c.JSON, append(text, '\n'), 0o600)
}
