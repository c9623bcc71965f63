// Package bench measures servers side by side. docs/benchmark.md describes the method.
//
// Invariants:
//   - One server runs at a time, and all are sent the same bytes.
//   - A server that lacks a sample gets no figures, and a query with a wrong answer gets no ratio.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/halitedb/halite/internal/bench/load"
	"github.com/halitedb/halite/internal/bench/target"
	"github.com/halitedb/halite/internal/bench/workload"
)

// Config says how to run a workload.
type Config struct {
	// Servers run in this order. Ratios say how many times better the first is than each of the others.
	Servers []target.Program
	// Dir holds the spooled load, and a directory for each workload and server.
	Dir string
	// Keep leaves the servers' data and logs in Dir.
	Keep bool
	// Seed chooses the parameters of the queries, and the operations on tables.
	Seed uint64
	// Scale multiplies the rows of tables and the operations on them.
	Scale float64
	// SkipPeer leaves Pebble out.
	SkipPeer bool
	// Rounds is how often the query suite is gone through on a quiet server.
	Rounds int
	// Live is how long ingest goes on beside the queries.
	Live time.Duration
	// ProfileDir, unless empty, receives CPU profiles of the first server.
	ProfileDir string
	// Progress receives a line for each step.
	Progress io.Writer
}

// Run measures one workload on each server. What goes wrong with a server is among the report's problems.
func Run(ctx context.Context, w workload.Workload, cfg Config) (*Report, error) {
	fmt.Fprintf(cfg.Progress, "%s: preparing the load\n", w.Name)
	data, err := load.NewSpool(ctx, cfg.Dir, w.Data, w.Protocol)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	live, err := load.NewSpool(ctx, cfg.Dir, w.Live, w.Protocol)
	if err != nil {
		return nil, err
	}
	defer live.Close()
	debug.FreeOSMemory() // so that no collection of the generators' garbage runs beside a server

	report := &Report{Workload: w.Name, Series: data.Series, Samples: data.Samples + live.Samples}
	var results []*result
	for i, program := range cfg.Servers {
		if !program.Accepts(w.Protocol) {
			fmt.Fprintf(cfg.Progress, "%s: %s does not take this protocol\n", w.Name, program.Name)
			continue
		}
		t := trial{
			Config: cfg, workload: w, program: program, data: data, live: live,
			dir: filepath.Join(cfg.Dir, w.Name, program.Name),
		}
		if i > 0 {
			t.ProfileDir = ""
		}
		err := t.run(ctx)
		if !cfg.Keep {
			err = errors.Join(err, os.RemoveAll(t.dir))
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			report.problem("%s: %v", program.Name, err)
			t.result = result{}
		}
		report.Servers, results = append(report.Servers, program.Name), append(results, &t.result)
	}
	report.compare(w.Queries, results)
	return report, nil
}
