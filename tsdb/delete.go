package tsdb

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/wire"
)

// maxBatchDeletions bounds the rows that one commit of a Delete names.
const maxBatchDeletions = 1 << 15

// Delete removes the samples, histograms, exemplars and start timestamps within
// span of the series that satisfy all the matchers; without matchers, of every
// series. It is durable when it returns nil, and later writes to the span are
// kept. After an error some may be gone, and the call can be repeated.
//
// A series with nothing left leaves the index, and a metric with no series left
// loses its metadata. Compactions free the space.
func (db *DB) Delete(ctx context.Context, span column.Span, matchers ...*labels.Matcher) error {
	_, err := deleteAtOwners.call(ctx, db, db.AllBuckets(), deletion{Span: span, Matchers: wire.AppendMatchers(nil, matchers)})
	return err
}

// DeleteWhere is Delete for only those of the matching series that are chosen.
func (db *DB) DeleteWhere(ctx context.Context, span column.Span, chosen func(labels.Labels) bool, matchers ...*labels.Matcher) error {
	if db.node == nil {
		return db.deleteIn(ctx, db.AllBuckets(), span, matchers, func(s Series) bool { return chosen(s.Labels) })
	}
	series, err := db.Select(ctx, span, matchers...)
	ids := make([][]uint64, db.opts.SaltBuckets)
	for _, s := range series {
		if chosen(s.Labels) {
			ids[s.Bucket()] = append(ids[s.Bucket()], s.ID)
		}
	}
	for bucket := 0; bucket < len(ids) && err == nil; bucket++ {
		if slices.Sort(ids[bucket]); len(ids[bucket]) > 0 {
			_, err = deleteAtOwners.callOne(ctx, db, bucket, deletion{span, wire.AppendMatchers(nil, matchers), ids[bucket]})
		}
	}
	return err
}

type deletion struct {
	Span     column.Span
	Matchers []byte
	IDs      []uint64 // ascending; nil for every series that matches
}

var deleteAtOwners = ownerMethod[deletion, nothing]{"tsdb.delete", func(db *DB, ctx context.Context, buckets BucketSet, r deletion) (nothing, error) {
	d := wire.NewDecoder(r.Matchers)
	matchers := d.Matchers()
	if err := d.Finish(); err != nil {
		return nothing{}, err
	}
	return nothing{}, db.deleteIn(ctx, buckets, r.Span, matchers, func(s Series) bool {
		_, listed := slices.BinarySearch(r.IDs, s.ID)
		return listed || r.IDs == nil
	})
}}

// deleteIn deletes from buckets of this node.
func (db *DB) deleteIn(ctx context.Context, buckets BucketSet, span column.Span, matchers []*labels.Matcher, chosen func(Series) bool) error {
	metrics := map[string]bool{}
	err := db.index.Walk(ctx, buckets, span.Intersect(column.Span{From: MinTime, To: MaxTime}), matchers, func(series []Series, span column.Span) error {
		if series = slices.DeleteFunc(series, func(s Series) bool { return !chosen(s) }); len(series) == 0 {
			return nil
		}
		if err := db.deleteBodies(ctx, series, span); err != nil {
			return err
		}
		return db.deleteTracks(ctx, series, span, metrics)
	})
	return errors.Join(err, db.dropMetadata(context.WithoutCancel(ctx), metrics))
}

// deleteBodies deletes the ordinary cells of histograms and exemplars. The series
// are of one bucket and in storage order.
func (db *DB) deleteBodies(ctx context.Context, series []Series, span column.Span) error {
	rowOf := func(s Series, t int64) []byte { return rowPacking.AppendRowKey(nil, appendTrackKey(nil, s.Key), t) }
	var ranges []colstore.KeyRange // one for each metric
	wanted := make(map[index.Key]bool, len(series))
	for i, s := range series {
		if wanted[s.Key] = true; i == 0 || s.Metric != series[i-1].Metric {
			ranges = append(ranges, colstore.KeyRange{Start: rowOf(s, span.From)})
		}
		ranges[len(ranges)-1].End = append(rowOf(s, span.To), 0)
	}
	scanner, err := db.table.Scan(colstore.Selection{
		Columns: []colstore.Columns{{Family: histogramFamily}, {Family: exemplarFamily}}, Times: &span,
	}, ranges...)
	if err != nil {
		return err
	}
	defer scanner.Close()
	batch := db.store.NewBatch()
	var row []byte
	var family string
	for scanner.Next() {
		cell := scanner.Cell()
		if cell.Family == family && bytes.Equal(cell.Row, row) {
			continue
		}
		row, family = bytes.Clone(cell.Row), cell.Family
		if track, hour := rowPacking.SplitRowKey(nil, row); !hour.IsEmpty() && wanted[parseTrackKey(track)] {
			batch.Mutate(db.table, colstore.NewMutation(row).Delete(deletionOf(family, span.Intersect(hour))))
		}
		if err = ctx.Err(); batch.Len() >= maxBatchDeletions {
			err = batch.Commit(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	return batch.Commit(ctx)
}

// deletionOf names a family's cells within a span that lies in one row.
func deletionOf(family string, span column.Span) colstore.Deletion {
	last := colstore.Prefix(rowPacking.AppendQualifier(nil, span.To))
	return colstore.Deletion{
		Columns: colstore.Columns{Family: family, Start: rowPacking.AppendQualifier(nil, span.From), End: last.End},
		Times:   &column.Span{From: math.MinInt64, To: span.To},
	}
}

// deleteTracks deletes the packed cells of series in one volume, and then their
// presence. No write comes between the two.
func (db *DB) deleteTracks(ctx context.Context, series []Series, span column.Span, metrics map[string]bool) error {
	batch := db.store.NewBatch()
	for _, family := range []*colstore.Family{db.samples, db.exemplarTimes, db.starts} {
		for i := range series {
			handle, err := family.Handle(appendTrackKey(nil, series[i].Key))
			if err != nil {
				return err
			}
			batch.DeleteSpan(&handle, span)
		}
	}
	db.gate.Lock()
	defer db.gate.Unlock()
	if err := batch.Commit(ctx); err != nil {
		return err
	}
	return db.removeFromIndex(context.WithoutCancel(ctx), index.NewRemoval(series, span), metrics)
}
