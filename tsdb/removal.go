package tsdb

import (
	"context"
	"maps"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// removeFromIndex applies a removal, and adds the metrics that lost a series to a
// set. The caller has shut the gate.
func (db *DB) removeFromIndex(ctx context.Context, r *index.Removal, metrics map[string]bool) error {
	var approve func(context.Context, index.Dropped) error
	if db.node != nil {
		approve = db.announce
	}
	dropped, changed, err := db.index.Remove(ctx, r, approve)
	if !changed {
		return err
	}
	dropped.Metrics(metrics)
	if db.node == nil {
		db.giveNotice(r.Concerns, dropped)
	} else {
		db.active.forgetRemoved(r.Concerns, dropped)
	}
	return nil
}

// familySuffixes lead from the name of a metric family to those of its series.
var familySuffixes = []string{"", "_total", "_created", "_count", "_sum", "_bucket", "_gcount", "_gsum", "_info"}

// dropMetadata deletes that of the metrics' families which have no series left.
func (db *DB) dropMetadata(ctx context.Context, metrics map[string]bool) error {
	for names := range chunks(slices.Collect(maps.Keys(metrics)), func(name string) int { return len(name) }) {
		if _, err := dropMetadataAtHome.call(ctx, db, names); err != nil {
			return err
		}
	}
	return nil
}

var dropMetadataAtHome = homeMethod[[]string, nothing]{"tsdb.metadata.drop", func(db *DB, ctx context.Context, metrics []string) (nothing, error) {
	return nothing{}, db.dropUnusedMetadata(ctx, slices.Sorted(slices.Values(metrics)))
}}

// dropUnusedMetadata is dropMetadata at the home, for sorted names.
func (db *DB) dropUnusedMetadata(ctx context.Context, metrics []string) error {
	c := &db.metadata
	c.changing.Lock()
	defer c.changing.Unlock()
	all, err := db.storedMetadata(ctx, "")
	if err != nil || len(all) == 0 {
		return err
	}
	inUse, err := db.LabelValues(ctx, column.AllTime(), metricLabel)
	if err != nil {
		return err
	}
	batch := db.store.NewBatch()
	var change metadataChange
	for _, m := range all {
		lost, left := false, false
		for _, suffix := range familySuffixes {
			_, isLost := slices.BinarySearch(metrics, m.Metric+suffix)
			_, isLeft := slices.BinarySearch(inUse, m.Metric+suffix)
			lost, left = lost || isLost, left || isLeft
		}
		if lost && !left {
			deletion := colstore.Deletion{Columns: colstore.Columns{Family: metadataFamily}, Times: new(column.AllTime())}
			batch.Mutate(db.meta, colstore.NewMutation([]byte(m.Metric)).Delete(deletion))
			change.Outdated = append(change.Outdated, m.Metric)
		} else {
			change.Total += m.size()
		}
	}
	return db.commitMetadataChange(ctx, batch, change)
}

// sampleProbe lets the index ask a Reader for samples, expired or not.
type sampleProbe struct{ *Reader }

func (db *DB) openProbe() (index.Probe, error) {
	r, err := db.newReader(column.AllTime(), nil)
	if err != nil {
		return nil, err
	}
	return sampleProbe{r}, nil
}

// HasSample counts exemplars too, as presence does.
func (p sampleProbe) HasSample(key index.Key, span column.Span) (bool, error) {
	series := &Series{Key: key}
	p.SetSpan(span)
	err := p.readBeside(&p.columns, p.db.samples, series)
	if err == nil && p.beside.Len() == 0 {
		err = p.readBeside(&p.exemplarTimes, p.db.exemplarTimes, series)
	}
	return p.beside.Len() > 0, err
}
