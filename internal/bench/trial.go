package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/halitedb/halite/internal/bench/load"
	"github.com/halitedb/halite/internal/bench/target"
	"github.com/halitedb/halite/internal/bench/workload"
)

// A trial is one workload on one server.
type trial struct {
	Config
	workload   workload.Workload
	program    target.Program
	data, live *load.Spool
	dir        string

	server *target.Process
	result result
}

// A result holds what a trial measured.
type result struct {
	figures []measurement
	phases  map[phase]timings
}

// A measurement is a figure for which less is better.
type measurement struct {
	section, name, unit string
	value               float64
}

const costSection = "Cost"

func (t *trial) record(section, name, unit string, value float64) {
	t.result.figures = append(t.result.figures, measurement{section, name, unit, value})
}

func (t *trial) run(ctx context.Context) (err error) {
	t.result.phases = map[phase]timings{}
	if t.server, err = t.program.Start(ctx, t.dir, t.workload.Protocol); err != nil {
		return err
	}
	defer func() {
		err = t.server.Explain(err)
		t.server.Kill()
	}()
	fill := t.fillAndRestart
	if t.live.Samples > 0 {
		fill = t.fillAndQuery
	}
	if err := fill(ctx); err != nil {
		return err
	}
	if err := t.stage(ctx, "compact", t.compact); err != nil {
		return err
	}
	if len(t.workload.Queries) > 0 {
		if err := t.stage(ctx, onFiles.String(), t.queryQuietly(onFiles)); err != nil {
			return err
		}
		t.record(costSection, "peak RSS, queries", "MB", megabytes(t.server.Usage().PeakRSS))
	}
	var sent workload.Tally
	sent.Add(&t.data.Tally)
	sent.Add(&t.live.Tally)
	t.announce("verify")
	if err := verify(ctx, t.server, &sent); err != nil {
		return err
	}
	if err := t.server.Stop(); err != nil || t.program.IsCluster() {
		return err
	}
	size, err := t.server.DiskBytes()
	t.record(costSection, "disk", "MB", megabytes(size))
	t.record(costSection, "disk per sample", "bytes", float64(size)/float64(sent.Samples))
	return err
}

// fillAndRestart counts a clean stop in the cost of ingest, so that no server gains by putting work off.
func (t *trial) fillAndRestart(ctx context.Context) error {
	before := t.server.Usage().CPU
	if err := t.stage(ctx, "ingest", t.ingest); err != nil {
		return err
	}
	stopping := time.Now()
	if err := t.server.Stop(); err != nil {
		return err
	}
	usage := t.server.Usage()
	t.record(costSection, "clean stop", "s", time.Since(stopping).Seconds())
	t.record(costSection, "server CPU", "s", (usage.CPU - before).Seconds())
	t.record(costSection, "server CPU per sample", "ns", perSample(usage.CPU-before, t.data.Samples))
	t.record(costSection, "peak RSS", "MB", megabytes(usage.PeakRSS))

	restarted, err := t.program.Start(ctx, t.dir, t.workload.Protocol)
	if err != nil {
		return err
	}
	t.server = restarted
	return nil
}

// fillAndQuery asks its questions while the server holds the data wherever ingest left it.
func (t *trial) fillAndQuery(ctx context.Context) error {
	if err := t.stage(ctx, "ingest", t.ingest); err != nil {
		return err
	}
	if err := t.server.Settle(ctx); err != nil {
		return err
	}
	if err := t.stage(ctx, inMemory.String(), t.queryQuietly(inMemory)); err != nil {
		return err
	}
	return t.stage(ctx, duringIngest.String(), t.queryDuringIngest)
}

func (t *trial) compact(ctx context.Context) error {
	before := t.server.Usage().CPU
	err := t.server.Compact(ctx)
	t.record(costSection, "full compaction CPU", "s", (t.server.Usage().CPU - before).Seconds())
	return err
}

// stage runs one step, under the profiler if that was asked for.
func (t *trial) stage(ctx context.Context, name string, run func(context.Context) error) error {
	t.announce(name)
	if t.ProfileDir == "" {
		return run(ctx)
	}
	stop := profile(ctx, t.server, t.ProfileDir, t.workload.Name+"-"+name)
	err := run(ctx)
	return errors.Join(err, stop())
}

func (t *trial) announce(step string) {
	fmt.Fprintf(t.Progress, "%s: %s: %s\n", t.workload.Name, t.program.Name, step)
}

func perSample(d time.Duration, samples int) float64 { return float64(d) / float64(samples) }

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
