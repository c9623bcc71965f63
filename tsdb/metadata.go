package tsdb

import (
	"context"
	"iter"
	"unicode/utf8"
)

// MaxMetadataBytes bounds a metric's type, help and unit together.
const MaxMetadataBytes = 64 << 10

// maxAllMetadata is the size of all stored metadata at which that of further
// families is refused.
const maxAllMetadata = 64 << 20

// maxMetadataChanges bounds the families whose metadata one Commit changes.
const maxMetadataChanges = 100_000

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

// Metadata returns that of one metric family or, if metric is empty, of all of
// them in order of name.
func (db *DB) Metadata(ctx context.Context, metric string) (all []Metadata, _ error) {
	for m, err := range db.EachMetadata(ctx, metric) {
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, nil
}

// EachMetadata yields what Metadata returns, and holds a page of it at a time. An error comes last.
func (db *DB) EachMetadata(ctx context.Context, metric string) iter.Seq2[Metadata, error] {
	return func(yield func(Metadata, error) bool) {
		for rows := metadataRows(metric); ; {
			page, err := readMetadataAtHome.call(ctx, db, rows)
			if err != nil {
				yield(Metadata{}, err)
				return
			}
			for _, m := range page.Entries {
				if !yield(m, nil) {
					return
				}
			}
			if rows.Start = page.Next; page.Next == nil {
				return
			}
		}
	}
}
