package tsdb

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore"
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
	// changing is held from reading a metric's row to caching its new content.
	changing sync.Mutex
	mu       sync.RWMutex
	stored   map[string]Metadata
	size     int
	// total is the size of all that is stored, or 0 if that has to be counted.
	total atomic.Int64
}

func (c *metadataCache) remember(m Metadata) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += m.size(); c.stored == nil || c.size > maxMetadataCache {
		c.stored, c.size = map[string]Metadata{}, 0
	}
	c.stored[m.Metric] = m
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

// commitMetadata lays the pending parts over what is stored.
func (a *Appender) commitMetadata(ctx context.Context) error {
	if len(a.metadata) == 0 {
		return nil
	}
	c := &a.db.metadata
	c.changing.Lock()
	defer c.changing.Unlock()
	total := int(c.total.Load())
	if total == 0 {
		all, err := a.db.Metadata(ctx, "")
		if err != nil {
			return err
		}
		for _, m := range all {
			total += m.size()
		}
	}
	for metric, parts := range a.metadata {
		found, err := a.db.Metadata(ctx, metric)
		if err != nil {
			return err
		}
		stored := append(found, Metadata{Metric: metric, Type: unknownType})[0]
		m := stored.with([]byte(parts.Type), []byte(parts.Help), []byte(parts.Unit))
		if a.metadata[metric] = m; m != stored {
			if total += m.size(); len(found) > 0 {
				total -= stored.size()
			}
			a.batch.Mutate(a.db.meta, colstore.NewMutation([]byte(metric)).
				PutAt(metadataFamily, nil, 0, appendField(appendField(appendField(nil, m.Type), m.Help), m.Unit)))
		}
	}
	if err := a.batch.Commit(ctx); err != nil {
		return err
	}
	c.total.Store(int64(total))
	for _, m := range a.metadata {
		c.remember(m)
	}
	return nil
}

// Metadata returns that of one metric family or, if metric is empty, of all of
// them in order of name.
func (db *DB) Metadata(ctx context.Context, metric string) ([]Metadata, error) {
	return db.storedMetadata(ctx, metric)
}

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
		c := cellDecoder{rest: scanner.Cell().Value}
		m := Metadata{string(scanner.Cell().Row), c.field(), c.field(), c.field()}
		if err := c.finish(); err != nil {
			return nil, fmt.Errorf("the metadata of %q: %w", m.Metric, err)
		}
		all = append(all, m)
	}
	return all, scanner.Err()
}
