package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/halitedb/halite/internal/bench/target"
	"github.com/halitedb/halite/internal/bench/ycsb"
)

// A contender is a column of a report on the wide-column store.
type contender struct {
	name string
	run  suiteRunner
}

type suiteRunner func(*tableTrial, context.Context, ycsb.Suite) error

// A tableTrial is one suite of package ycsb on one contender.
type tableTrial struct {
	Config
	workload, contender, dir string
	figures                  []measurement
}

// An observer is how a trial sees what the clients do not.
type observer struct {
	// serverCPU, unless nil, is the total so far of the process behind the store.
	serverCPU func() time.Duration
	// settle, unless nil, waits for the background work of a phase and returns when that ended.
	settle func(context.Context, ycsb.Phase) (time.Time, error)
	// fileBytes, unless nil, is the size of the store's files.
	fileBytes func() int64
	// profile, unless nil, starts a CPU profile in a directory.
	profile func(dir string) (stop func() error)
}

// RunYCSB measures colstore, in this process, beside Pebble.
func RunYCSB(ctx context.Context, cfg Config) (*Report, error) {
	contenders := []contender{{"Halite", inProcess(ycsb.OpenColstore, true)}}
	if !cfg.SkipPeer {
		contenders = append(contenders, contender{"Pebble", inProcess(ycsb.OpenPebble, false)})
	}
	return runTables(ctx, cfg, "ycsb", contenders, ycsb.Core(cfg.Scale), ycsb.Wide(cfg.Scale))
}

func runTables(ctx context.Context, cfg Config, workload string, contenders []contender, suites ...ycsb.Suite) (*Report, error) {
	report := &Report{Workload: workload}
	for _, c := range contenders {
		report.Servers = append(report.Servers, c.name)
	}
	for _, suite := range suites {
		report.Tables = append(report.Tables, describe(suite))
		for _, c := range contenders {
			t := &tableTrial{
				Config: cfg, workload: workload, contender: c.name,
				dir: filepath.Join(cfg.Dir, workload, c.name, suite.Phases[0].Name),
			}
			debug.FreeOSMemory() // so that no one collects another's garbage
			err := c.run(t, ctx, suite)
			if !cfg.Keep {
				err = errors.Join(err, os.RemoveAll(t.dir))
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if err != nil {
				report.problem("%s: %v", c.name, err)
				continue
			}
			for _, m := range t.figures {
				report.section(m.section, report.Servers).set(m.name, m.unit, c.name, m.value)
			}
		}
	}
	return report, nil
}

func describe(s ycsb.Suite) string {
	text := fmt.Sprintf("%d rows of %d cells, %.3g MB of values", s.Rows, s.Columns, megabytes(s.Bytes()))
	if s.Memory > 0 {
		text += fmt.Sprintf(", in %.3g MiB of memory", float64(s.Memory)/(1<<20))
	}
	return text
}

func inProcess(open func(string, ycsb.Suite) (ycsb.Engine, error), profiled bool) suiteRunner {
	return func(t *tableTrial, ctx context.Context, suite ycsb.Suite) error {
		engine, err := open(t.dir, suite)
		if err != nil {
			return err
		}
		var o observer
		if profiled {
			o.profile = profileSelf
		}
		// Without a budget the table is meant to stay in memory.
		if suite.Memory > 0 {
			o.settle = func(ctx context.Context, phase ycsb.Phase) (time.Time, error) { return settle(ctx, engine, phase) }
			o.fileBytes = engine.FileBytes
		}
		return errors.Join(t.runSuite(ctx, suite, engine, o), engine.Close())
	}
}

// cpu returns the totals so far of this process and of the server.
func (o observer) cpu() (own, server time.Duration) {
	if o.serverCPU != nil {
		server = o.serverCPU()
	}
	return target.OwnUsage().CPU, server
}

// settle flushes after a fill, so that no store gains by putting work off, and waits out what follows.
func settle(ctx context.Context, engine ycsb.Engine, phase ycsb.Phase) (ended time.Time, err error) {
	const poll, quiet = 5 * time.Millisecond, 100 * time.Millisecond
	if phase.Fills {
		err = engine.Flush(ctx)
	}
	for ended = time.Now(); err == nil && time.Since(ended) < quiet; err = ctx.Err() {
		time.Sleep(poll)
		if engine.Busy() {
			ended = time.Now()
		}
	}
	return ended, err
}

func (t *tableTrial) runSuite(ctx context.Context, suite ycsb.Suite, store ycsb.Store, o observer) error {
	run, err := ycsb.Start(ctx, suite, t.Seed, store)
	if err != nil {
		return err
	}
	defer run.Close()
	for _, phase := range suite.Phases {
		fmt.Fprintf(t.Progress, "%s: %s: %s\n", t.workload, t.contender, phase.Name)
		stop := func() error { return nil }
		if t.ProfileDir != "" && o.profile != nil {
			stop = o.profile(filepath.Join(t.ProfileDir, t.workload+"-"+phase.Name))
		}
		if err := errors.Join(t.runPhase(ctx, run, phase, o), stop()); err != nil {
			return fmt.Errorf("%s: %w", phase.Name, err)
		}
	}
	return run.Verify(ctx)
}

func (t *tableTrial) runPhase(ctx context.Context, run *ycsb.Run, phase ycsb.Phase, o observer) error {
	ownBefore, serverBefore := o.cpu()
	begin := time.Now()
	latencies, err := run.Do(ctx, phase)
	if err != nil {
		return err
	}
	answered := time.Now()
	ended := answered
	if o.settle != nil {
		if ended, err = o.settle(ctx, phase); err != nil {
			return err
		}
	}
	own, server := o.cpu()
	record := func(section, unit string, value float64) {
		t.figures = append(t.figures, measurement{section, fmt.Sprintf("%s (%d)", phase.Name, phase.Ops), unit, value})
	}
	record("Time", "s", ended.Sub(begin).Seconds())
	record("CPU", "s", (own - ownBefore + server - serverBefore).Seconds())
	if o.settle != nil {
		record("Time to the last answer", "s", answered.Sub(begin).Seconds())
	}
	record("Latency p50", "ms", quantile(latencies, 0.5))
	record("Latency p99", "ms", quantile(latencies, 0.99))
	if o.serverCPU != nil {
		record("Of the CPU, the server's", "s", (server - serverBefore).Seconds())
	}
	if o.fileBytes != nil && phase.Fills {
		record("Files", "MB", megabytes(o.fileBytes()))
	}
	return nil
}
