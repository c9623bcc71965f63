package tsdb

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"sync"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// The work that is neither ingest nor a query is rare, so it travels as JSON. It may
// be done twice, but never after its call has returned: see [lane]. Outside a
// cluster it is a plain call of a function.

// nothing is the request or the answer of a method that needs none.
type nothing struct{}

func exchange[A any](ctx context.Context, db *DB, p *colstore.Placement, to colstore.Run, method string, request any) (answer A, _ error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	reply, err := db.begin(ctx, p, to, method, append(make([]byte, laneHeaderLen), encoded...))(nil)
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	return answer, err
}

func handleJSON[Q, A any](db *DB, method string, run func(ctx context.Context, version uint64, request Q) (A, error)) {
	db.handle(method, func(ctx context.Context, version uint64, encoded, _ []byte) ([]byte, error) {
		var request Q
		if err := json.Unmarshal(encoded, &request); err != nil {
			return nil, err
		}
		answer, err := run(ctx, version, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	})
}

// A homeMethod is work that the home does. The home stays where it is until run
// returns, and ends run's context if it has to move.
type homeMethod[Q, A any] struct {
	name string
	run  func(*DB, context.Context, Q) (A, error)
}

func (m homeMethod[Q, A]) call(ctx context.Context, db *DB, request Q) (answer A, err error) {
	if db.node == nil {
		return m.run(db, ctx, request)
	}
	err = db.node.RetryIdempotent(ctx, func(p *colstore.Placement) (err error) {
		answer, err = exchange[A](ctx, db, p, homeOf(p), m.name, request)
		return err
	})
	return answer, err
}

func (m homeMethod[Q, A]) serve(db *DB) {
	handleJSON(db, m.name, func(ctx context.Context, version uint64, request Q) (answer A, err error) {
		err = db.holdHome(func() (err error) {
			if _, epoch := db.store.Placement().Owner(metaTable, nil); version < epoch {
				return errOvertaken
			}
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(db.home.staying, cancel)()
			if answer, err = m.run(db, ctx, request); err != nil && db.home.staying.Err() != nil {
				return errNotHome
			}
			return err
		})
		return answer, err
	})
}

// An ownerMethod is work that each owner does for its buckets. It is done again for
// buckets that move meanwhile.
type ownerMethod[Q, A any] struct {
	name string
	run  func(*DB, context.Context, BucketSet, Q) (A, error)
}

type ownerRequest[Q any] struct {
	Buckets BucketSet
	Request Q
}

// call returns answers that cover each bucket once.
func (m ownerMethod[Q, A]) call(ctx context.Context, db *DB, buckets BucketSet, request Q) (answers []A, err error) {
	if db.node == nil {
		answer, err := m.run(db, ctx, buckets, request)
		return []A{answer}, err
	}
	err = db.node.RetryIdempotent(ctx, func(p *colstore.Placement) (failure error) {
		var calls sync.WaitGroup
		var mu sync.Mutex
		for owner, share := range sharesOf(p, buckets) {
			calls.Go(func() {
				answer, err := exchange[A](ctx, db, p, owner, m.name, ownerRequest[Q]{share, request})
				mu.Lock()
				defer mu.Unlock()
				if failure = cmp.Or(failure, err); err == nil {
					answers, buckets = append(answers, answer), buckets.Without(share)
				}
			})
		}
		calls.Wait()
		return failure
	})
	return answers, err
}

// callOne is call for one bucket.
func (m ownerMethod[Q, A]) callOne(ctx context.Context, db *DB, bucket int, request Q) (answer A, _ error) {
	answers, err := m.call(ctx, db, index.OneBucket(bucket), request)
	if err != nil {
		return answer, err
	}
	return answers[0], nil
}

func (m ownerMethod[Q, A]) serve(db *DB) {
	handleJSON(db, m.name, func(ctx context.Context, version uint64, r ownerRequest[Q]) (answer A, err error) {
		err = db.hold(ctx, r.Buckets, func() (err error) {
			if err = db.claimAsOf(version, r.Buckets); err == nil {
				answer, err = m.run(db, ctx, r.Buckets, r.Request)
			}
			return err
		})
		return answer, err
	})
}

// An announcement is work that every node does. It must be harmless late or twice.
type announcement[Q any] struct {
	name string
	run  func(*DB, context.Context, Q) error
}

// call returns once each node has done the work, or has ended.
func (m announcement[Q]) call(ctx context.Context, db *DB, request Q) error {
	if db.node == nil {
		return m.run(db, ctx, request)
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	own := make(chan error, 1)
	go func() { own <- m.run(db, ctx, request) }()
	_, err = db.node.Broadcast(ctx, m.name, encoded)
	return cmp.Or(<-own, err)
}

func (m announcement[Q]) serve(db *DB) {
	db.node.Handle(m.name, func(ctx context.Context, encoded, reply []byte) ([]byte, error) {
		var request Q
		if err := json.Unmarshal(encoded, &request); err != nil {
			return nil, err
		}
		return reply, m.run(db, ctx, request)
	})
}

// maxChunkBytes keeps a message small, however much JSON has to escape.
const maxChunkBytes = 4 << 20

// chunks cuts a list into parts of about maxChunkBytes.
func chunks[T any](list []T, sizeOf func(T) int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(list) > 0 {
			n := 0
			for size := 0; n < len(list) && size < maxChunkBytes; n++ {
				size += sizeOf(list[n])
			}
			if !yield(list[:n]) {
				return
			}
			list = list[n:]
		}
	}
}
