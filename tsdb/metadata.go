package tsdb

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/wire"
)

// MaxMetadataBytes bounds a metric's type, help and unit together.
const MaxMetadataBytes = 64 << 10

// maxAllMetadata is the size of all stored metadata at which that of further
// families is refused. Listing it takes as much memory.
const maxAllMetadata = 64 << 20

// maxMetadataChanges bounds the families whose metadata one Commit changes.
const maxMetadataChanges = 100_000

// maxMetadataCache is the size at which the cache of metadata starts afresh.
const maxMetadataCache = 16 << 20

// Metadata describes a metric family. Its Type is "unknown" until one is given.
type Metadata struct{ Metric, Type, Help, Unit string }

const unknownType = "unknown"

// with returns m with the parts that are not blank replaced.
func (m Metadata) with(kind, help, unit []byte) Metadata {
	if string(kind) == unknownType {
		kind = nil
	}
	replace := func(part *string, text []byte) {
		if len(text) > 0 && string(text) != *part {
			*part = string(text)
		}
	}
	replace(&m.Type, kind)
	replace(&m.Help, help)
	replace(&m.Unit, unit)
	return m
}

func (m Metadata) size() int { return 128 + len(m.Metric) + len(m.Type) + len(m.Help) + len(m.Unit) }

// metadataCache remembers what is stored, so that only changes are written.
type metadataCache struct {
	mu     sync.RWMutex
	stored map[string]Metadata
	size   int
	// awaited holds, by metric, who is asking what is stored. An answer is remembered
	// only if no change has come meanwhile.
	awaited map[string]*Appender
	// total is the size of all that is stored, as the home last said, or 0.
	total atomic.Int64

	// changing is held at the home from reading a metric's row to writing it.
	changing sync.Mutex
	counted  int // the true total, or 0 if that has to be counted
}

func (c *metadataCache) await(a *Appender, asked []Metadata) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.awaited == nil {
		c.awaited = map[string]*Appender{}
	}
	for _, m := range asked {
		c.awaited[m.Metric] = a
	}
}

// remember ends a's wait. The answers are in the order asked, or missing.
func (c *metadataCache) remember(a *Appender, asked, answers []Metadata) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, m := range asked {
		if c.awaited[m.Metric] != a {
			continue
		}
		if delete(c.awaited, m.Metric); i < len(answers) {
			if c.size += answers[i].size(); c.stored == nil || c.size > maxMetadataCache {
				c.stored, c.size = map[string]Metadata{}, 0
			}
			c.stored[m.Metric] = answers[i]
		}
	}
}

// metadataChange is what the caches must know before stored rows change.
type metadataChange struct {
	Outdated []string
	Total    int
}

var announceMetadata = announcement[metadataChange]{"tsdb.metadata.changed", func(db *DB, _ context.Context, change metadataChange) error {
	c := &db.metadata
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, metric := range change.Outdated {
		delete(c.stored, metric)
		delete(c.awaited, metric)
	}
	c.total.Store(int64(change.Total))
	return nil
}}

// commitMetadataChange needs the cache's lock for changing.
func (db *DB) commitMetadataChange(ctx context.Context, batch *colstore.Batch, change metadataChange) error {
	if len(change.Outdated) > 0 {
		if err := announceMetadata.call(ctx, db, change); err != nil {
			return err
		}
	}
	db.metadata.counted = 0
	if err := batch.Commit(ctx); err != nil {
		return err
	}
	db.metadata.counted = change.Total
	return nil
}

// SetMetadata describes a metric family, from the next Commit on. A blank part,
// or the type "unknown", erases nothing. Its only error is a *Refusal.
func (a *Appender) SetMetadata(metric, kind, help, unit []byte) error {
	pending, isPending := a.metadata[string(metric)]
	if !isPending {
		c := &a.db.metadata
		c.mu.RLock()
		stored := c.stored[string(metric)]
		c.mu.RUnlock()
		if stored.with(kind, help, unit) == stored {
			return nil
		}
	}
	changed := pending.with(kind, help, unit)
	switch size := len(kind) + len(help) + len(unit); {
	case changed == pending:
		return nil
	case len(metric) == 0 || len(metric) > MaxLabelValueBytes:
		return refuse(ReasonInvalidMetadata, "metadata for a metric name of %d bytes: it must have 1 to %d", len(metric), MaxLabelValueBytes)
	case size > MaxMetadataBytes:
		return refuse(ReasonInvalidMetadata, "the metadata of %.64q takes %d bytes, and the limit is %d", metric, size, MaxMetadataBytes)
	case !utf8.Valid(metric) || !utf8.Valid(kind) || !utf8.Valid(help) || !utf8.Valid(unit):
		return refuse(ReasonInvalidMetadata, "the metadata of %.64q is not valid UTF-8", metric)
	case !isPending && len(a.metadata) == maxMetadataChanges:
		return refuse(ReasonMetadataLimit, "a request may change the metadata of %d metrics", maxMetadataChanges)
	case a.db.metadata.total.Load() >= maxAllMetadata && a.db.wouldGrow(string(metric), kind, help, unit):
		return refuse(ReasonMetadataLimit, "there is no room for the metadata of %.64q: that of all metrics may take %d bytes", metric, maxAllMetadata)
	}
	if a.metadata == nil {
		a.metadata = map[string]Metadata{}
	}
	a.metadata[string(metric)] = changed
	return nil
}

// wouldGrow reports whether a metric's stored metadata would be larger with these parts.
func (db *DB) wouldGrow(metric string, kind, help, unit []byte) bool {
	found, err := db.Metadata(context.Background(), metric) // Commit reports a fault
	return err == nil && (len(found) == 0 || found[0].with(kind, help, unit).size() > found[0].size())
}

// commitMetadata has the home lay the pending parts over what is stored.
func (a *Appender) commitMetadata(ctx context.Context) error {
	if len(a.metadata) == 0 {
		return nil
	}
	pending := make([]Metadata, 0, len(a.metadata))
	for metric, parts := range a.metadata {
		parts.Metric = metric
		pending = append(pending, parts)
	}
	c := &a.db.metadata
	for asked := range chunks(pending, Metadata.size) {
		c.await(a, asked)
		merged, err := mergeMetadataAtHome.call(ctx, a.db, asked)
		if err != nil {
			c.remember(a, asked, nil)
			return err
		}
		c.remember(a, asked, merged.Stored)
		c.total.Store(int64(merged.Total))
	}
	return nil
}

type mergedMetadata struct {
	Stored []Metadata
	Total  int
}

var mergeMetadataAtHome = homeMethod[[]Metadata, mergedMetadata]{"tsdb.metadata.merge", (*DB).mergeMetadata}

func (db *DB) mergeMetadata(ctx context.Context, pending []Metadata) (merged mergedMetadata, _ error) {
	c := &db.metadata
	c.changing.Lock()
	defer c.changing.Unlock()
	change := metadataChange{Total: c.counted}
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

// Metadata returns that of one metric family or, if metric is empty, of all of
// them in order of name.
func (db *DB) Metadata(ctx context.Context, metric string) ([]Metadata, error) {
	return readingMetadata.call(ctx, db, []byte(metric)) // bytes, since it need not be UTF-8
}

var readingMetadata = homeMethod[[]byte, []Metadata]{"tsdb.readMetadata", func(db *DB, ctx context.Context, metric []byte) ([]Metadata, error) {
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
