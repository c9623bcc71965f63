package etcd

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/halitedb/halite/colstore/cluster"
)

type lease struct {
	*members
	id clientv3.LeaseID

	// Renewals share a stream until one fails. KeepAliveOnce would open one each time, and
	// so have etcd check the password twice a second.
	mu        sync.Mutex
	stream    etcdserverpb.Lease_LeaseKeepAliveClient
	endStream context.CancelFunc // nil while there is no stream
}

func (l *lease) Renew(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ask(ctx, func(ctx context.Context) error {
		ttl, err := l.keepAlive(ctx)
		if err == nil && ttl <= 0 {
			err = rpctypes.ErrLeaseNotFound
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			l.dropStream() // or a late answer would pass for that of the next renewal
		}
		return err
	})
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
	return l.ask(ctx, func(ctx context.Context) error {
		_, err := l.client.Put(ctx, key, value, clientv3.WithLease(l.id))
		return err
	})
}

func (l *lease) Delete(ctx context.Context, key string) error {
	return l.ask(ctx, func(ctx context.Context) error {
		_, err := l.client.Delete(ctx, key)
		return err
	})
}

func (l *lease) Revoke(ctx context.Context) error {
	l.mu.Lock()
	l.dropStream()
	l.mu.Unlock()
	err := l.ask(ctx, func(ctx context.Context) error {
		_, err := l.client.Revoke(ctx, l.id)
		return err
	})
	if errors.Is(err, cluster.ErrLeaseLost) {
		return nil
	}
	return err
}
