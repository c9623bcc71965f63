package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/halitedb/halite/colstore/cluster"
)

type lease struct {
	client *clientv3.Client
	id     clientv3.LeaseID

	// Renewals share a stream until one fails. KeepAliveOnce would open one each time, and
	// so have etcd check the password, and take turns with a member that has gone silent.
	mu        sync.Mutex
	stream    etcdserverpb.Lease_LeaseKeepAliveClient
	endStream context.CancelFunc // nil while there is no stream
}

func (l *lease) Renew(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ttl, err := l.keepAlive(ctx)
	if err == nil && ttl <= 0 {
		err = rpctypes.ErrLeaseNotFound
	}
	if err != nil {
		l.dropStream() // or a late answer would pass for that of the next renewal
	}
	return explain(cmp.Or(ctx.Err(), err))
}

func (l *lease) keepAlive(ctx context.Context) (ttl int64, err error) {
	var lasting context.Context
	if l.endStream == nil {
		lasting, l.endStream = context.WithCancel(clientv3.WithRequireLeader(l.client.Ctx()))
	}
	defer context.AfterFunc(ctx, l.endStream)()
	if lasting != nil {
		l.stream, err = etcdserverpb.NewLeaseClient(l.client.ActiveConnection()).LeaseKeepAlive(lasting, grpc.WaitForReady(true))
		if err != nil {
			return 0, err
		}
	}
	_ = l.stream.Send(&etcdserverpb.LeaseKeepAliveRequest{ID: int64(l.id)}) // Recv tells why this failed
	answer, err := l.stream.Recv()
	return answer.GetTTL(), err
}

func (l *lease) dropStream() {
	if l.endStream != nil {
		l.endStream()
	}
	l.stream, l.endStream = nil, nil
}

func (l *lease) Put(ctx context.Context, key, value string) error {
	_, err := l.client.Put(clientv3.WithRequireLeader(ctx), key, value, clientv3.WithLease(l.id))
	return explain(err)
}

func (l *lease) Delete(ctx context.Context, key string) error {
	_, err := l.client.Delete(clientv3.WithRequireLeader(ctx), key)
	return explain(err)
}

func (l *lease) Revoke(ctx context.Context) error {
	l.mu.Lock()
	l.dropStream()
	l.mu.Unlock()
	_, err := l.client.Revoke(clientv3.WithRequireLeader(ctx), l.id)
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return nil
	}
	return explain(err)
}

func explain(err error) error {
	switch err = rpctypes.Error(err); {
	case err == nil:
		return nil
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		return cluster.ErrLeaseLost
	default:
		return fmt.Errorf("etcd: %w", err)
	}
}
