package tsdb

import (
	"context"

	"github.com/halitedb/halite/tsdb/wire"
)

// SeriesMap is a [Question] that works out one T for each of a list of series, from
// arguments A, on the node that holds the series.
type SeriesMap[A, T any] struct {
	Method string
	// Run gets the series of a share in their order, perhaps without their labels.
	Run func(ctx context.Context, share Share, args A, series []Series) ([]T, error)

	AppendArgs  func([]byte, A) []byte
	DecodeArgs  func(*wire.Decoder) A
	AppendValue func([]byte, T) []byte
	DecodeValue func(*wire.Decoder) T
}

// Serve makes db answer other nodes' calls of Apply.
func (m *SeriesMap[A, T]) Serve(db *DB) {
	db.Handle(m.Method, func(ctx context.Context, share Share, request []byte) ([]byte, error) {
		d := wire.NewDecoder(request)
		args, series := m.DecodeArgs(d), d.Series()
		if err := d.Finish(); err != nil {
			return nil, err
		}
		values, err := m.Run(ctx, share, args, series)
		return wire.AppendList(nil, values, m.AppendValue), err
	})
}

// Apply returns the value of each series.
func (m *SeriesMap[A, T]) Apply(ctx context.Context, db *DB, args A, series []Series) ([]T, error) {
	all := BucketsOf(series)
	within := func(buckets BucketSet) (some []Series) {
		if buckets == all {
			return series
		}
		for _, s := range series {
			if buckets.Has(s.Bucket()) {
				some = append(some, s)
			}
		}
		return some
	}
	answers, err := Scatter(ctx, db, all, Question[[]T]{
		Local:   func(ctx context.Context, s Share) ([]T, error) { return m.Run(ctx, s, args, within(s.Buckets)) },
		Method:  m.Method,
		Request: func(buckets BucketSet) []byte { return db.AppendKeys(m.AppendArgs(nil, args), within(buckets)) },
		Decode: func(_ BucketSet, reply []byte) ([]T, error) {
			d := wire.NewDecoder(reply)
			values := wire.List(d, m.DecodeValue)
			return values, d.Finish()
		},
	})
	if err != nil {
		return nil, err
	}
	var unused [MaxSaltBuckets]*[]T
	for i := range answers {
		for bucket := range answers[i].Buckets.All() {
			unused[bucket] = &answers[i].Value
		}
	}
	values := make([]T, len(series))
	for i := range series {
		rest := unused[series[i].Salt]
		if len(*rest) == 0 {
			return nil, wire.ErrMalformed
		}
		values[i], *rest = (*rest)[0], (*rest)[1:]
	}
	return values, nil
}
