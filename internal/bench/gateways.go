package bench

import (
	"context"
	"time"

	"github.com/halitedb/halite/internal/bench/target"
	"github.com/halitedb/halite/internal/bench/workload"
	"github.com/halitedb/halite/internal/bench/ycsb"
)

// RunGateways measures each door of the first server beside the store in this process.
func RunGateways(ctx context.Context, cfg Config) (*Report, error) {
	return runTables(ctx, cfg, "gateways", []contender{
		{"Embedded", inProcess(ycsb.OpenColstore, false)},
		{"Go", through(func(p *target.Process) ycsb.Store { return ycsb.Remote(p.WriteAddr) })},
		{"REST", through(func(p *target.Process) ycsb.Store { return ycsb.REST(p.RESTAddr) })},
		{"Thrift", through(func(p *target.Process) ycsb.Store { return ycsb.Thrift(p.ThriftAddr) })},
	}, ycsb.Gateway(cfg.Scale))
}

// through runs a suite through one door of a new server.
func through(door func(*target.Process) ycsb.Store) suiteRunner {
	return func(t *tableTrial, ctx context.Context, suite ycsb.Suite) (err error) {
		server, err := t.Servers[0].WithGateways().Start(ctx, t.dir, workload.RemoteWrite)
		if err != nil {
			return err
		}
		defer func() {
			err = server.Explain(err)
			server.Kill()
		}()
		if err := ycsb.Remote(server.WriteAddr).CreateTable(ctx); err != nil {
			return err
		}
		return t.runSuite(ctx, suite, door(server), observer{
			serverCPU: func() time.Duration { return server.Usage().CPU },
			profile:   func(dir string) func() error { return profile(ctx, server, dir, t.contender) },
		})
	}
}
