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
		err := db.scanMetadata(ctx, metadataRows(""), func(m Metadata) bool {
			change.Total += m.size()
			return true
		})
		if err != nil {
			return merged, err
		}
	}
	batch := db.store.NewBatch()
	for _, parts := range pending {
		found, err := db.readMetadata(ctx, metadataRows(parts.Metric))
		if err != nil {
			return merged, err
		}
		old := append(found.Entries, Metadata{Metric: parts.Metric, Type: unknownType})[0]
		m := old.with([]byte(parts.Type), []byte(parts.Help), []byte(parts.Unit))
		if merged.Stored = append(merged.Stored, m); m != old {
			if change.Total += m.size(); len(found.Entries) > 0 {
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

// metadataRows is the row of one metric family or, if metric is empty, all.
func metadataRows(metric string) (rows colstore.KeyRange) {
	if metric != "" {
		rows = colstore.Row([]byte(metric))
	}
	return rows
}

// metadataPage is the first of some rows. Next is the first that was left out, or nil.
type metadataPage struct {
	Entries []Metadata
	Next    []byte
}

const metadataPageBytes = 256 << 10

var readMetadataAtHome = homeMethod[colstore.KeyRange, metadataPage]{"tsdb.metadata.read", (*DB).readMetadata}

func (db *DB) readMetadata(ctx context.Context, rows colstore.KeyRange) (page metadataPage, err error) {
	size := 0
	err = db.scanMetadata(ctx, rows, func(m Metadata) bool {
		if size > metadataPageBytes {
			page.Next = []byte(m.Metric)
			return false
		}
		page.Entries, size = append(page.Entries, m), size+m.size()
		return true
	})
	return page, err
}

// scanMetadata visits some rows at the home, for as long as visit returns true.
func (db *DB) scanMetadata(ctx context.Context, rows colstore.KeyRange, visit func(Metadata) bool) error {
	scanner, err := db.meta.Scan(wholeFamily(metadataFamily), rows)
	if err != nil {
		return err
	}
	defer scanner.Close()
	for scanner.Next() {
		if err := ctx.Err(); err != nil {
			return err
		}
		d := wire.NewDecoder(bytes.Clone(scanner.Cell().Value))
		m := Metadata{string(scanner.Cell().Row), d.Text(), d.Text(), d.Text()}
		if err := finishCell(d); err != nil {
			return fmt.Errorf("the metadata of %q: %w", m.Metric, err)
		}
		if !visit(m) {
			break
		}
	}
	return scanner.Err()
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
	if first, err := db.readMetadata(ctx, metadataRows("")); err != nil || len(first.Entries) == 0 {
		return err
	}
	inUse, err := db.LabelValues(ctx, column.AllTime(), metricLabel)
	if err != nil {
		return err
	}
	batch := db.store.NewBatch()
	var change metadataChange
	err = db.scanMetadata(ctx, metadataRows(""), func(m Metadata) bool {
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
		return true
	})
	if err != nil {
		return err
	}
	return db.commitMetadataChange(ctx, batch, change)
}
