// Package etcd is a [cluster.Coordinator] on etcd 3.4 or later.
//
// Invariants:
//   - Every key has a lease, so etcd holds nothing that must be kept.
//   - Each write is one small key, in no transaction, so etcd's limits of 128 operations
//     and 1.5 MiB a request are never near.
//   - Nothing is watched, so compaction and a revision that starts again go unnoticed.
package etcd

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/halitedb/halite/colstore/cluster"
)

const (
	// pingInterval finds a member that has gone silent. It is the least that gRPC allows.
	pingInterval = 10 * time.Second
	pingTimeout  = 3 * time.Second
	// maxReconnectDelay replaces gRPC's two minutes, which would prolong an outage.
	maxReconnectDelay = time.Second
	connectTimeout    = 10 * time.Second
)

// Options say how to reach etcd. Only Endpoints is required.
type Options struct {
	// Endpoints are members of one etcd cluster, each HOST:PORT or a URL.
	Endpoints      []string
	TLS            *tls.Config
	User, Password string
}

// Coordinator is a connection to etcd, which mends itself. It is safe for concurrent use.
type Coordinator struct{ members }

var _ cluster.Coordinator = (*Coordinator)(nil)

// Dial waits until a member answers, for as long as ctx lasts and at most 10 s.
func Dial(ctx context.Context, options Options) (*Coordinator, error) {
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = maxReconnectDelay/10, maxReconnectDelay
	config := clientv3.Config{
		Endpoints: options.Endpoints, TLS: options.TLS, Logger: zap.NewNop(),
		DialTimeout: connectTimeout, DialKeepAliveTime: pingInterval, DialKeepAliveTimeout: pingTimeout,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: connectTimeout})},
	}
	where := strings.Join(options.Endpoints, ",")
	if err := reach(ctx, config); err != nil {
		return nil, fmt.Errorf("cannot reach etcd at %s: %w", where, err)
	}
	config.Username, config.Password = options.User, options.Password
	client, err := clientv3.New(config)
	if err != nil {
		return nil, fmt.Errorf("log in to etcd at %s: %w", where, err)
	}
	return &Coordinator{members{client: client, endpoints: options.Endpoints}}, nil
}

// reach waits for any answer, even a refusal. It asks through gRPC itself, whose
// errors name the cause where those of etcd's client say only that time ran out.
func reach(ctx context.Context, config clientv3.Config) error {
	client, err := clientv3.New(config)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err = etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{}, grpc.WaitForReady(true))
	switch status.Code(err) {
	case codes.DeadlineExceeded, codes.Canceled, codes.Unavailable, codes.Unimplemented:
		return err
	}
	return nil
}

// Close leaves the leases to run out.
func (c *Coordinator) Close() { _ = c.client.Close() }

// Grant implements [cluster.Coordinator]. etcd counts in whole seconds.
func (c *Coordinator) Grant(ctx context.Context, ttl time.Duration) (cluster.Lease, error) {
	l := &lease{members: &c.members}
	if err := c.ask(ctx, func(ctx context.Context) error {
		granted, err := c.client.Grant(ctx, int64((ttl+time.Second-1)/time.Second))
		if err == nil {
			l.id = granted.ID
		}
		return err
	}); err != nil {
		return nil, err
	}
	return l, nil
}

// List implements [cluster.Coordinator].
func (c *Coordinator) List(ctx context.Context, prefix string) ([]cluster.Entry, error) {
	var found *clientv3.GetResponse
	if err := c.ask(ctx, func(ctx context.Context) (err error) {
		found, err = c.client.Get(ctx, prefix, clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByCreateRevision, clientv3.SortAscend))
		return err
	}); err != nil {
		return nil, err
	}
	entries := make([]cluster.Entry, len(found.Kvs))
	for i, kv := range found.Kvs {
		entries[i] = cluster.Entry{Key: string(kv.Key), Value: string(kv.Value)}
	}
	return entries, nil
}
