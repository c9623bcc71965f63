package index

import (
	"context"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
)

// suggestedBytes is the charge for a name while a list of them is made. It leaves
// room for the buffers in which the list goes to another node.
func suggestedBytes(length int) int { return ListedBytes + 3*length }

// SuggestTags returns the first tag keys or values, at most limit, that begin with
// prefix and that the series of some buckets carry.
func (x *Index) SuggestTags(ctx context.Context, buckets BucketSet, kind Kind, prefix string, limit int) (names []string, _ error) {
	add := func(sorted []string) {
		names = append(names, firstWithPrefix(sorted, prefix, limit)...)
		slices.Sort(names)
		names = firstWithPrefix(slices.Compact(names), prefix, limit)
	}
	if kind == TagKey {
		keys, err := x.LabelNames(ctx, buckets, column.AllTime(), nil)
		add(slices.DeleteFunc(keys, func(key string) bool { return key == metricLabel }))
		return names, err
	}
	s := x.newSearchOfAll(buckets, column.AllTime(), nil)
	defer s.close()
	// The names outlive their volumes in the cache. The caller charges those it keeps.
	memory, held := allowance.Of(ctx), 0
	defer func() { memory.Refund(held) }()
	for v, err := range s.volumes(ctx) {
		if err == nil {
			err = v.withNames(func(n *nameIndex) error {
				err := v.gatherValues(n)
				add(n.values)
				return err
			})
		}
		if err != nil {
			return nil, err
		}
		before := held
		held = 0
		for _, name := range names {
			held += suggestedBytes(len(name))
		}
		if err := memory.Spend(held - before); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func firstWithPrefix(sorted []string, prefix string, limit int) []string {
	first, _ := slices.BinarySearch(sorted, prefix)
	end := first
	for end < len(sorted) && end-first < limit && strings.HasPrefix(sorted[end], prefix) {
		end++
	}
	return sorted[first:end]
}

// gatherValues brings n.values up to date. It reads the postings, since an index
// of every label would push those that queries use out of the cache.
func (v volumeView) gatherValues(n *nameIndex) error {
	if n.valueSlots >= v.slots() {
		return nil
	}
	fresh := map[string]struct{}{}
	note := func(_ int, p postings) {
		for _, value := range p.values {
			if _, known := slices.BinarySearch(n.values, value); !known {
				fresh[value] = struct{}{}
			}
		}
	}
	for name := range n.series {
		if name == metricLabel {
			continue
		}
		if err := v.eachPostings(name, n.valueSlots, note); err != nil {
			return err
		}
	}
	for value := range fresh {
		n.values = append(n.values, strings.Clone(value))
		n.valueBytes += len(value) + 24
	}
	slices.Sort(n.values)
	n.valueSlots = v.slots()
	v.bucket.index.names.Put(v.key(), n, n.size())
	return nil
}
