package tsdb

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/wire"
)

// metadataTable is the home's state of the stored metadata.
type metadataTable struct {
	changing sync.Mutex // held from reading a metric's row to writing it
	size     int        // of all that is stored, or 0 if that has to be counted
}

type mergedMetadata struct {
	Stored []Metadata
	Total  int
}

var mergeMetadataAtHome = homeMethod[[]Metadata, mergedMetadata]{"tsdb.metadata.merge", (*DB).mergeMetadata}

func (db *DB) mergeMetadata(ctx context.Context, pending []Metadata) (merged mergedMetadata, _ error) {
	db.metadataTable.changing.Lock()
	defer db.metadataTable.changing.Unlock()
	change := metadataChange{Total: db.metadataTable.size}
	if change.Total == 0 {
		all, err := db.storedMetadata(ctx, "")
		if err != nil {
			return merged, err
		}
		for _, m := range all {
			change.Total += m.size()
		}
	}
	batch := db.store.NewBatch()
	for _, parts := range pending {
		found, err := db.storedMetadata(ctx, parts.Metric)
		if err != nil {
			return merged, err
		}
		old := append(found, Metadata{Metric: parts.Metric, Type: unknownType})[0]
		m := old.with([]byte(parts.Type), []byte(parts.Help), []byte(parts.Unit))
		if merged.Stored = append(merged.Stored, m); m != old {
			if change.Total += m.size(); len(found) > 0 {
				change.Total, change.Outdated = change.Total-old.size(), append(change.Outdated, m.Metric)
			}
			batch.Mutate(db.meta, colstore.NewMutation([]byte(m.Metric)).
				PutAt(metadataFamily, nil, 0, wire.AppendText(wire.AppendText(wire.AppendText(nil, m.Type), m.Help), m.Unit)))
		}
	}
	merged.Total = change.Total
	return merged, db.commitMetadataChange(ctx, batch, change)
}

// commitMetadataChange tells the caches, and then commits. The caller holds metadataTable.changing.
func (db *DB) commitMetadataChange(ctx context.Context, batch *colstore.Batch, change metadataChange) error {
	if len(change.Outdated) > 0 {
		if err := announceMetadata.call(ctx, db, change); err != nil {
			return err
		}
	}
	db.metadataTable.size = 0
	if err := batch.Commit(ctx); err != nil {
		return err
	}
	db.metadataTable.size = change.Total
	return nil
}

var readMetadataAtHome = homeMethod[[]byte, []Metadata]{"tsdb.readMetadata", func(db *DB, ctx context.Context, metric []byte) ([]Metadata, error) {
	return db.storedMetadata(ctx, string(metric))
}}

// storedMetadata is Metadata at the home.
func (db *DB) storedMetadata(ctx context.Context, metric string) (all []Metadata, err error) {
	var rows colstore.KeyRange
	if metric != "" {
		rows = colstore.Row([]byte(metric))
	}
	scanner, err := db.meta.Scan(colstore.Selection{Columns: []colstore.Columns{{Family: metadataFamily}}}, rows)
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	for scanner.Next() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		d := wire.NewDecoder(bytes.Clone(scanner.Cell().Value))
		m := Metadata{string(scanner.Cell().Row), d.Text(), d.Text(), d.Text()}
		if err := finishCell(d); err != nil {
			return nil, fmt.Errorf("the metadata of %q: %w", m.Metric, err)
		}
		all = append(all, m)
	}
	return all, scanner.Err()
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
	db.metadataTable.changing.Lock()
	defer db.metadataTable.changing.Unlock()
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
