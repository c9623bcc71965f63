package tsdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/wire"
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

// Share is the buckets for which this node answers one [Question]. A [Reader]
// finds their series on this node; if one moves away meanwhile, the answer is dropped.
type Share struct {
	DB      *DB
	Buckets BucketSet
}

// Select is [DB.SeriesIn] within the share.
func (s Share) Select(ctx context.Context, span column.Span, limit int, matchers ...*labels.Matcher) ([]Series, error) {
	return s.DB.index.Select(ctx, s.Buckets, span, limit, matchers)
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

// rawQuestion is a Question that this node answers by the same handler as any other.
func rawQuestion(method string, h Handler, request func(BucketSet) []byte) Question[[]byte] {
	return Question[[]byte]{
		Local: func(ctx context.Context, share Share) ([]byte, error) {
			reply, err := h(ctx, share, request(share.Buckets))
			if err != nil {
				return nil, err
			}
			return reply, allowance.Of(ctx).Spend(len(reply))
		},
		Method:  method,
		Request: request,
		Decode:  func(_ BucketSet, reply []byte) ([]byte, error) { return reply, nil },
	}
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
func (db *DB) Handle(method string, h Handler) {
	if !db.Clustered() {
		return
	}
	db.node.Handle(method, func(ctx context.Context, request, _ []byte) (reply []byte, err error) {
		d := wire.NewDecoder(bytes.Clone(request))
		e := decodeEnvelope(d)
		if d.Err() != nil || !e.buckets.Without(db.AllBuckets()).IsEmpty() {
			return nil, wire.ErrMalformed
		}
		ctx, cancel := e.context(ctx)
		defer cancel()
		request = d.Rest()
		err = db.hold(ctx, e.buckets, func() (err error) {
			reply, err = h(ctx, Share{db, e.buckets}, request)
			return err
		})
		if len(reply) > cluster.MaxMessageSize && err == nil {
			err = allowance.Exceeded(fmt.Errorf("one node's part of the answer takes %d bytes, and the limit is %d: ask for fewer series or less time", len(reply), cluster.MaxMessageSize))
		}
		return reply, err
	})
}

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
	if !db.Clustered() {
		value, err := q.Local(ctx, Share{db, buckets})
		if err != nil {
			return nil, err
		}
		return []Answer[T]{{buckets, value}}, nil
	}
	s := scattering[T]{Question: q, db: db, unanswered: buckets}
	if err := db.node.RetryIdempotent(ctx, func(p *colstore.Placement) error { return s.round(ctx, p) }); err != nil {
		return nil, err
	}
	slices.SortFunc(s.answers, func(a, b Answer[T]) int { return a.Buckets.First() - b.Buckets.First() })
	return s.answers, nil
}

// scattering is the state of one call of Scatter.
type scattering[T any] struct {
	Question[T]
	db *DB

	mu         sync.Mutex
	unanswered BucketSet
	answers    []Answer[T]
	failure    error // of the latest round: one that is final, if there is any
}

// round asks the owners of the unanswered buckets, and waits for them all.
func (s *scattering[T]) round(ctx context.Context, p *colstore.Placement) error {
	shares := sharesOf(p, s.unanswered)
	s.failure = nil
	var calls sync.WaitGroup
	defer calls.Wait() // even if Local panics
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ask := func(owner colstore.Run) {
		value, err := s.ask(ctx, owner, shares[owner])
		if s.note(Answer[T]{shares[owner], value}, err) {
			cancel()
		}
	}
	self := s.db.node.Run()
	for owner := range shares {
		if owner != self {
			calls.Go(func() { ask(owner) })
		}
	}
	if !shares[self].IsEmpty() {
		ask(self)
	}
	calls.Wait()
	return s.failure
}

func (s *scattering[T]) ask(ctx context.Context, owner colstore.Run, buckets BucketSet) (value T, err error) {
	node := s.db.node
	if owner == node.Run() {
		err = s.db.hold(ctx, buckets, func() (err error) {
			value, err = s.Local(ctx, Share{s.db, buckets})
			return err
		})
		return value, err
	}
	reply, err := node.Call(ctx, owner, s.Method, append(envelopeOf(ctx, buckets).append(nil), s.Request(buckets)...), nil)
	if err == nil {
		err = allowance.Of(ctx).Spend(len(reply))
	}
	if err != nil {
		return value, err
	}
	return s.Decode(buckets, reply)
}

// note records the outcome of asking one owner, and reports whether it ends the call.
func (s *scattering[T]) note(answer Answer[T], err error) (final bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.answers, s.unanswered = append(s.answers, answer), s.unanswered.Without(answer.Buckets)
		return false
	}
	if s.failure == nil || IsUnavailable(s.failure) {
		s.failure = err
	}
	return !IsUnavailable(err)
}

// IsUnavailable reports whether err only says that some data cannot be reached just now.
func IsUnavailable(err error) bool {
	return errors.Is(err, colstore.ErrUnavailable) || errors.Is(err, colstore.ErrNotOwner) || errors.Is(err, colstore.ErrClosed)
}

// AppendKeys adds a list of series for wire.Decoder.Series, with only what a Reader
// needs of them. That includes their labels only if retention depends on labels.
func (db *DB) AppendKeys(dst []byte, series []Series) []byte {
	if e := db.expiry(); e != nil && len(e.Cutoffs) > 1 {
		return wire.AppendSeries(dst, series)
	}
	return wire.AppendList(dst, series, func(dst []byte, s Series) []byte {
		return wire.AppendLabels(wire.AppendKey(dst, s.Key), labels.EmptyLabels())
	})
}
