package tsdb

import (
	"context"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// BucketSet is a set of salt buckets, with the methods Add, Has, IsEmpty, Without
// and All. It is comparable, and its zero value is empty.
type BucketSet = index.BucketSet

// AllBuckets returns the set of the database's buckets.
func (db *DB) AllBuckets() BucketSet { return index.FirstBuckets(db.opts.SaltBuckets) }

// BucketsOf returns the buckets that hold some series.
func BucketsOf(series []Series) (buckets BucketSet) {
	for i := range series {
		buckets.Add(series[i].Bucket())
	}
	return buckets
}

// Share is the buckets for which this node answers one [Question]. They stay here
// until the answer is given, so a [Reader] finds their series on this node.
type Share struct {
	DB      *DB
	Buckets BucketSet
}

// Select is [DB.SeriesIn] within the share.
func (s Share) Select(ctx context.Context, span column.Span, limit int, matchers ...*labels.Matcher) ([]Series, error) {
	return s.DB.index.Select(ctx, span, limit, matchers)
}

// Question is work that the owner of each bucket does for its share. It must
// change nothing: an answer is dropped, and asked for again, if its node may have
// lost a bucket meanwhile. The functions are called concurrently.
type Question[T any] struct {
	// Local answers for this node's share, with nothing encoded.
	Local func(ctx context.Context, share Share) (T, error)
	// Method names the [Handler] that answers on the other nodes.
	Method string
	// Request encodes the question for the owner of some buckets.
	Request func(buckets BucketSet) []byte
	// Decode reads that owner's reply, which it may keep.
	Decode func(buckets BucketSet, reply []byte) (T, error)
}

// Answer is one node's answer to a [Question].
type Answer[T any] struct {
	Buckets BucketSet
	Value   T
}

// Handler answers a [Question] from another node, and may keep the request. ctx
// has the asker's deadline and what was left of its allowance, and ends if the
// asker gives up.
type Handler func(ctx context.Context, share Share, request []byte) (reply []byte, err error)

// Handle makes h answer the questions of a method, in place of any handler before.
// It may be called at any time, and does nothing outside a cluster.
func (db *DB) Handle(method string, h Handler) {}

// Scatter puts a question to the owners of some buckets, all at once. Each bucket
// is in exactly one answer, which its owner gave under its lease, and the answers
// are in order of their first buckets. It follows buckets that move and waits for
// those of a dead node; if that takes too long, the error is a colstore.ErrUnavailable.
//
// An error from another node keeps its words, and its identity if that is
// allowance.ErrExceeded, a context's error, or one that the cluster package knows.
// The replies count against the allowance of ctx.
//
// Outside a cluster it only calls Local.
func Scatter[T any](ctx context.Context, db *DB, buckets BucketSet, q Question[T]) ([]Answer[T], error) {
	value, err := q.Local(ctx, Share{db, buckets})
	if err != nil {
		return nil, err
	}
	return []Answer[T]{{buckets, value}}, nil
}
