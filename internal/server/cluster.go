package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/portmux"
	"github.com/halitedb/halite/tsdb"
)

const (
	// leavePatience bounds the hand-over of a stopping node. What is left is recovered from its log.
	leavePatience = 25 * time.Second
	// rejoinPause separates the attempts to start a run.
	rejoinPause = time.Second
	// selfDialTimeout bounds the check of the advertised address.
	selfDialTimeout = 3 * time.Second
)

// membership is what a process keeps of its cluster from one run to the next.
type membership struct {
	coordinator cluster.Coordinator
	bucket      *datadir.Bucket
	address     string // as advertised

	node atomic.Pointer[cluster.Node] // the latest run's
}

// reachCluster connects to the bucket and to etcd.
func (p *process) reachCluster(ctx context.Context) (_ storage.Storage, release func() error, _ error) {
	c := p.opts.Cluster
	bucket, err := datadir.OpenCluster(ctx, datadir.ClusterOptions{URL: c.Storage, CacheDir: p.opts.DataDir, CacheBytes: c.CacheSize, KeyFile: p.opts.KeyFile})
	if err != nil {
		return nil, nil, err
	}
	coordinator, err := c.dialEtcd(ctx)
	if err != nil {
		return nil, nil, errors.Join(err, bucket.Close())
	}
	p.cluster = &membership{coordinator: coordinator, bucket: bucket}
	return bucket, func() error {
		coordinator.Close()
		return bucket.Close()
	}, nil
}

// peers returns nil outside a cluster.
func (p *process) peers() *portmux.Peers {
	if p.cluster == nil {
		return nil
	}
	return &portmux.Peers{Mark: cluster.Marker, Limit: httpkit.NewConnections(maxPeerConnections()), Serve: func(conn net.Conn) {
		if node := p.cluster.node.Load(); node != nil {
			node.ServeConn(conn)
		}
	}}
}

// advertise settles the node's address once the main port is bound, and tries it. A
// node that others cannot reach would hold up every change of schema.
func (p *process) advertise(ctx context.Context) error {
	if p.cluster == nil {
		return nil
	}
	p.cluster.address = p.opts.Cluster.advertised(p.address)
	conn, err := (&net.Dialer{Timeout: selfDialTimeout}).DialContext(ctx, "tcp", p.cluster.address)
	if err == nil {
		return conn.Close()
	}
	// Some NATs drop what a machine sends to its own outer address.
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		p.opts.Logger.Warn("this node cannot reach itself at its advertised address, so others may not either", "err", err)
		return nil
	}
	return fmt.Errorf("--advertise %s does not lead to this node, which listens on %s: %w", p.cluster.address, p.address, err)
}

// join starts a run, which owns nothing yet.
func (s *server) join(ctx context.Context, store colstore.Options) (err error) {
	s.node, err = cluster.Join(ctx, cluster.Options{
		Store: store, Seal: s.cluster.bucket.Seal, Coordinator: s.cluster.coordinator, Address: s.cluster.address, Unit: tsdb.Unit,
	})
	if err != nil {
		return err
	}
	s.store = s.node.Store()
	s.cluster.node.Store(s.node)
	return nil
}

// runOver is closed when the node has lost its place in the cluster. Outside one, it never is.
func (s *server) runOver() <-chan struct{} {
	if s.node == nil {
		return nil
	}
	return s.node.Done()
}

// mayPass tells whether it is worth trying to open again. Once a run has served, the
// settings are known to be right, but for a node that finds itself on the wrong etcd.
func (s *server) mayPass(err error) bool {
	if s.cluster == nil || errors.Is(err, cluster.ErrOtherCoordinator) {
		return false
	}
	return s.openings.Load() > 0 || isOutage(err)
}

func isOutage(err error) bool {
	outages := []error{colstore.ErrUnavailable, colstore.ErrInDoubt, storage.ErrUnavailable, cluster.ErrLeaseLost}
	return slices.ContainsFunc(outages, func(outage error) bool { return errors.Is(err, outage) })
}
