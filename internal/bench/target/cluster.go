package target

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/halitedb/halite/internal/bench/workload"
)

// HaliteCluster is nodes of Halite on an etcd and a bucket that are running already.
// Each directory given to Start has a prefix of its own beneath storage.
func HaliteCluster(binary string, nodes int, etcd, storage string, flags ...string) Program {
	prog := Halite(binary, flags...)
	prog.Name, prog.nodes = fmt.Sprintf("%d-nodes", nodes), nodes
	single := prog.args
	prog.args = func(p *Process) ([]string, error) {
		prefix := fmt.Sprintf("%s/%x", strings.TrimSuffix(storage, "/"), xxhash.Sum64String(filepath.Dir(p.dir)))
		args, err := single(p)
		return append(args, "--etcd", etcd, "--storage", prefix), err
	}
	return prog
}

// IsCluster reports whether the program keeps its data in a bucket, and only caches on disk.
func (prog Program) IsCluster() bool { return prog.nodes > 0 }

// startCluster returns the first node, once all have their share of the samples' regions.
func (prog Program) startCluster(ctx context.Context, dir string, protocol workload.Protocol) (*Process, error) {
	first, err := prog.startProcess(ctx, filepath.Join(dir, "0"), protocol)
	if err != nil {
		return nil, err
	}
	for i := 1; i < prog.nodes; i++ {
		node, err := prog.startProcess(ctx, filepath.Join(dir, strconv.Itoa(i)), protocol)
		if err != nil {
			first.Kill()
			return nil, err
		}
		first.others = append(first.others, node)
	}
	if err := first.poll(ctx, 250*time.Millisecond, func() (bool, error) { return first.hasSpread(ctx) }); err != nil {
		first.Kill()
		return nil, fmt.Errorf("wait for the regions to spread: %w", err)
	}
	return first, nil
}

// hasSpread reports whether no node has less than half of an even share.
func (p *Process) hasSpread(ctx context.Context) (bool, error) {
	body, err := p.Get(ctx, "/api/admin/regions")
	if err != nil {
		return false, err
	}
	var regions []struct{ Table, Node string }
	if err := json.Unmarshal(body, &regions); err != nil {
		return false, err
	}
	counts, total := map[string]int{}, 0
	for _, r := range regions {
		if r.Table == "tsdb" {
			counts[r.Node]++
			total++
		}
	}
	nodes := p.program.nodes
	return len(counts) == nodes && 2*nodes*slices.Min(slices.Collect(maps.Values(counts))) >= total, nil
}
