package tsdb

import (
	"context"
	"errors"
	"math"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// fetcher is the part of a Reader that reads the series of other nodes. What it has
// fetched ahead is only a cache: whatever that does not cover is fetched alone.
type fetcher struct {
	db *DB
	// here is the buckets that the Reader finds in its own store.
	here BucketSet

	ctx   context.Context
	parts Parts // those that are expected
	// At most one of these is set.
	ahead *readAhead
	pager *pager

	expected, unexpected excerpt // the latest of each
}

func newFetcher(db *DB) *fetcher {
	f, p := &fetcher{db: db, ctx: context.Background()}, db.store.Placement()
	for bucket := range db.opts.SaltBuckets {
		if ownerOf(p, bucket) == db.store.Run() {
			f.here.Add(bucket)
		}
	}
	return f
}

// isHere reports whether s is worth looking for in the Reader's own store.
func (f *fetcher) isHere(s *Series) bool { return f == nil || f.here.Has(s.Bucket()) }

// hasLeft reports whether looking there failed because the series has moved.
func (f *fetcher) hasLeft(s *Series, err error) bool {
	if f == nil || !errors.Is(err, colstore.ErrNotOwner) {
		return false
	}
	f.here = f.here.Without(index.OneBucket(s.Bucket()))
	return true
}

// find returns an excerpt that covers one part of a series within span. It is good
// until the next call.
func (f *fetcher) find(key index.Key, part Parts, span column.Span) (*excerpt, error) {
	if f.expected.covers(key, part, span) {
		return &f.expected, nil
	}
	if f.unexpected.covers(key, part, span) {
		return &f.unexpected, nil
	}
	if f.ahead != nil && f.parts&part != 0 {
		encoded, err := f.ahead.take(key, span.To, f.here)
		if encoded != nil {
			err = f.expected.decode(key, f.parts, encoded)
		}
		if err != nil || f.expected.covers(key, part, span) {
			return &f.expected, err
		}
	}
	q := excerptRequest{parts: part, budget: math.MaxInt32, items: []excerptItem{{key, span}}}
	switch part {
	case ReadSamples:
		q.parts |= f.parts & ReadStarts
	case ReadExemplars:
		q.budget = batchBudget(f.ctx)
	}
	encoded, size, err := q.fetch(f.ctx, f.db)
	if err != nil {
		return nil, err
	}
	allowance.Of(f.ctx).Refund(size) // callers count the one series that they hold
	return &f.unexpected, f.unexpected.decode(key, q.parts, encoded[0])
}

// expect forgets what was expected before.
func (f *fetcher) expect(ctx context.Context, parts Parts) {
	f.close()
	f.ctx, f.parts = ctx, parts
}

func (f *fetcher) close() {
	if f.ahead != nil {
		f.ahead.close()
	}
	if f.pager != nil {
		allowance.Of(f.ctx).Refund(f.pager.size)
	}
	f.ahead, f.pager = nil, nil
}

func positionsOf(series []Series) map[index.Key]int {
	positions := make(map[index.Key]int, len(series))
	for i := range series {
		positions[series[i].Key] = i
	}
	return positions
}
