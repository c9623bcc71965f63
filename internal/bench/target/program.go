// Package target runs the servers under test, on loopback, and reads what they cost from Linux's /proc.
package target

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/halitedb/halite/internal/bench/workload"
)

// A Program is a server binary and the way to drive it.
type Program struct {
	Name string
	// OpenTSDB says whether it answers /api/query.
	OpenTSDB bool

	binary    string
	nodes     int // of a cluster; otherwise 0
	protocols []workload.Protocol
	// args may set p.WriteAddr, and may write files beside the data directory.
	args func(p *Process) ([]string, error)
	// importArgs, unless nil, make the binary import the files that follow them.
	importArgs func(p *Process) []string
	// publish makes acknowledged samples visible; compact flushes and fully merges. Either may be nil.
	publish, compact func(context.Context, *Process) error
	// scratch lists what in the data directory the server can do without.
	scratch []string
}

// Accepts reports whether the program takes samples in the given protocol.
func (p Program) Accepts(protocol workload.Protocol) bool {
	return slices.Contains(p.protocols, protocol)
}

var allProtocols = []workload.Protocol{workload.RemoteWrite, workload.Put, workload.Telnet}

// Halite runs with its defaults and the given flags.
func Halite(binary string, flags ...string) Program {
	return Program{
		Name: "Halite", OpenTSDB: true, binary: binary, protocols: allProtocols,
		args: func(p *Process) ([]string, error) {
			return append([]string{"serve", "--data", p.data, "--listen", p.addr}, flags...), nil
		},
		importArgs: func(p *Process) []string { return []string{"import", "--addr", p.addr} },
		compact:    func(ctx context.Context, p *Process) error { return p.post(ctx, "/api/admin/compact") },
	}
}

// WithGateways has Halite also serve HBase's protocols.
func (p Program) WithGateways() Program {
	plain := p.args
	p.args = func(process *Process) (args []string, err error) {
		if process.RESTAddr, err = freeAddr(); err != nil {
			return nil, err
		}
		if process.ThriftAddr, err = freeAddr(); err != nil {
			return nil, err
		}
		args, err = plain(process)
		return append(args, "--rest", process.RESTAddr, "--thrift", process.ThriftAddr), err
	}
	return p
}

// VictoriaMetrics runs with its defaults, but keeps old samples, caches no results and refuses no query for its size.
func VictoriaMetrics(binary string) Program {
	return Program{
		Name: "VictoriaMetrics", binary: binary, protocols: allProtocols,
		args:    victoriaMetricsArgs,
		publish: func(ctx context.Context, p *Process) error { return p.post(ctx, "/internal/force_flush") },
		compact: compactVictoriaMetrics,
		scratch: []string{"cache", "tmp"},
	}
}

func victoriaMetricsArgs(p *Process) (args []string, err error) {
	args = []string{
		"-storageDataPath=" + p.data, "-httpListenAddr=" + p.addr, "-retentionPeriod=100y", "-search.disableCache",
		"-search.maxUniqueTimeseries=100000000", "-search.maxSeries=100000000", "-search.maxLabelsAPISeries=100000000",
		"-search.maxTagValues=100000000", "-search.maxQueryDuration=10m", "-search.maxLabelsAPIDuration=10m",
	}
	if p.protocol == workload.RemoteWrite {
		return args, nil
	}
	p.WriteAddr, err = freeAddr()
	if p.protocol == workload.Telnet {
		return append(args, "-opentsdbListenAddr="+p.WriteAddr), err
	}
	return append(args, "-opentsdbHTTPListenAddr="+p.WriteAddr), err
}

func compactVictoriaMetrics(ctx context.Context, p *Process) error {
	// A forced merge passes over a partition that is merging already, and goes on after the request is answered.
	if err := p.Settle(ctx); err != nil {
		return err
	}
	if err := p.post(ctx, "/internal/force_merge"); err != nil {
		return err
	}
	return p.poll(ctx, 100*time.Millisecond, func() (bool, error) {
		metrics, err := p.Get(ctx, "/metrics")
		return bytes.Contains(metrics, []byte("\nvm_active_force_merges 0\n")), err
	})
}

// Prometheus runs as a remote-write receiver. It cannot be told to flush or compact.
func Prometheus(binary string) Program {
	return Program{
		Name: "Prometheus", binary: binary, protocols: []workload.Protocol{workload.RemoteWrite},
		args: func(p *Process) ([]string, error) {
			// Without the window it would refuse the samples of a connection that lags the others by an hour.
			config := filepath.Join(p.dir, "prometheus.yml")
			return []string{
				"--config.file=" + config, "--storage.tsdb.path=" + p.data, "--web.listen-address=" + p.addr,
				"--web.enable-remote-write-receiver", "--storage.tsdb.retention.time=100y",
				"--query.max-samples=2000000000", "--query.timeout=10m",
			}, os.WriteFile(config, []byte("storage: {tsdb: {out_of_order_time_window: 100d}}\n"), 0o600)
		},
	}
}
