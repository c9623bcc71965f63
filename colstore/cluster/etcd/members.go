package etcd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/halitedb/halite/colstore/cluster"
)

// memberPatience is how long one member has to answer while there are others to ask.
const memberPatience = time.Second

// members keeps a client with a member that answers. Left alone, the client takes turns
// with one that has gone silent for longer than a lease lasts.
type members struct {
	client    *clientv3.Client
	endpoints []string

	mu    sync.Mutex
	turns atomic.Int64 // away from a member; until the first, the client uses all
}

// ask makes a request, which must be safe to repeat, of one member after another.
// The last has all the time that is left.
func (m *members) ask(ctx context.Context, request func(context.Context) error) error {
	for others := len(m.endpoints) - 1; ; others-- {
		attempt, cancel := ctx, func() {}
		if others > 0 {
			attempt, cancel = context.WithTimeout(ctx, memberPatience)
		}
		turns := m.turns.Load()
		err := rpctypes.Error(request(clientv3.WithRequireLeader(attempt)))
		cancel()
		switch {
		case err == nil:
			return nil
		case errors.Is(err, rpctypes.ErrLeaseNotFound):
			return cluster.ErrLeaseLost
		case len(m.endpoints) > 1:
			m.turn(turns)
		}
		if others == 0 || ctx.Err() != nil {
			return fmt.Errorf("etcd: %w", err)
		}
	}
}

// turn goes on to the next member, unless a request that failed at the same time has.
func (m *members) turn(seen int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.turns.Load() == seen {
		m.client.SetEndpoints(m.endpoints[int(seen)%len(m.endpoints)])
		m.turns.Add(1)
	}
}
