package tsdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
)

// Errors of SeriesOfTSUID.
var (
	ErrBadTSUID   = errors.New("not a TSUID")
	ErrUnknownUID = errors.New("no such unique ID")
)

// TSUIDs returns OpenTSDB's identifier of each series: the UID of its metric,
// and then those of each tag's key and value, in order of the keys' UIDs. Names
// that have no UID get one.
func (db *DB) TSUIDs(ctx context.Context, series []labels.Labels) ([]string, error) {
	var metrics, keys, values []string
	for _, set := range series {
		metrics = append(metrics, set.Get(metricLabel))
		set.Range(func(l labels.Label) {
			if l.Name != metricLabel {
				keys, values = append(keys, l.Name), append(values, l.Value)
			}
		})
	}
	metricUIDs, metricErr := db.AssignUIDs(ctx, MetricName, metrics...)
	keyUIDs, keyErr := db.AssignUIDs(ctx, TagKey, keys...)
	valueUIDs, valueErr := db.AssignUIDs(ctx, TagValue, values...)
	if err := cmp.Or(metricErr, keyErr, valueErr); err != nil {
		return nil, err
	}
	tsuids := make([]string, len(series))
	var tags []int // indexes into keys and values
	var text []byte
	next := 0
	for i, set := range series {
		tags = tags[:0]
		for range set.Len() - 1 {
			tags, next = append(tags, next), next+1
		}
		slices.SortFunc(tags, func(a, b int) int { return cmp.Compare(keyUIDs[a], keyUIDs[b]) })
		text = append(text[:0], metricUIDs[i].String()...)
		for _, tag := range tags {
			text = append(append(text, keyUIDs[tag].String()...), valueUIDs[tag].String()...)
		}
		tsuids[i] = string(text)
	}
	return tsuids, nil
}

// SeriesOfTSUID returns the labels that a TSUID stands for, whether or not such
// a series has samples.
func (db *DB) SeriesOfTSUID(tsuid string) (labels.Labels, error) {
	var uids []UID
	rest, ok := tsuid, true
	for rest != "" && ok && len(uids) < 2*MaxLabels {
		var uid UID
		uid, rest, ok = cutUID(rest)
		uids = append(uids, uid)
	}
	if !ok || len(uids)%2 == 0 {
		return labels.EmptyLabels(), fmt.Errorf("%.100q is %w: expected six hex digits for the metric, and twelve for each tag", tsuid, ErrBadTSUID)
	}
	pairs := []string{metricLabel}
	for i, uid := range uids {
		kind := [2]NameKind{TagValue, TagKey}[i%2]
		if i == 0 {
			kind = MetricName
		}
		name, err := db.NameOf(kind, uid)
		if err == nil && name == "" {
			err = fmt.Errorf("%w for '%s': %s", ErrUnknownUID, kind, uid)
		}
		if err != nil {
			return labels.EmptyLabels(), err
		}
		pairs = append(pairs, name)
	}
	set := labels.FromStrings(pairs...)
	if key, twice := set.HasDuplicateLabelNames(); twice {
		return labels.EmptyLabels(), fmt.Errorf("%.100q is %w: it has the tag %.64q twice", tsuid, ErrBadTSUID, key)
	}
	return set, nil
}
