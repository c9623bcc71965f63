package index

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
)

// found is the matches of one volume.
type found struct {
	volume volumeView
	count  int
}

// labelSets holds, by record, those series of a page that queries have returned.
type labelSets struct {
	series [pageSize]atomic.Pointer[Series]
	size   atomic.Int64
}

// typicalSeriesBytes is a guess at what a Series and its labels take.
const typicalSeriesBytes = 256

// SelectedBytes is what a query is charged for each series besides its labels:
// the Series, and the lists in which any caller sorts, groups or names it.
const SelectedBytes = 160

// Select returns the series of some buckets that satisfy the matchers and have a
// sample in a window that span touches, in order of bucket, metric UID and ID. If
// limit is positive it returns only that many: the first by bucket and ID.
func (x *Index) Select(ctx context.Context, buckets BucketSet, span column.Span, limit int, matchers []*labels.Matcher) ([]Series, error) {
	s := x.newSearch(buckets, span, matchers)
	defer s.close()
	for v, err := range s.volumes(ctx) {
		if err != nil {
			return nil, err
		}
		slots, err := s.match(v)
		if err != nil {
			return nil, err
		}
		if limit > 0 && len(s.slots) >= limit {
			s.found = append(s.found, found{v, len(slots) - (len(s.slots) - limit)})
			s.slots = s.slots[:limit]
			break
		}
		if len(slots) > 0 {
			s.found = append(s.found, found{v, len(slots)})
		}
	}
	return s.describeAll(ctx)
}

// describeAll turns the slots that were found into series.
func (s *search) describeAll(ctx context.Context) ([]Series, error) {
	memory := allowance.Of(ctx)
	if err := memory.Spend(len(s.slots) * SelectedBytes); err != nil {
		return nil, err
	}
	series := make([]Series, len(s.slots))
	// A selection that would fill the cache by itself must not empty it.
	keep := int64(len(series))*typicalSeriesBytes < s.index.budget.Limit()/2
	bucketStart, at := 0, 0
	for i, f := range s.found {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for end := at + f.count; at < end; {
			next := at + 1
			for next < end && s.slots[next]/pageSize == s.slots[at]/pageSize {
				next++
			}
			if err := s.describe(series[at:next], f.volume, s.slots[at:next], keep); err != nil {
				return nil, err
			}
			labelBytes := 0
			for ; at < next; at++ {
				labelBytes += int(series[at].Labels.ByteSize())
			}
			if err := memory.Spend(labelBytes); err != nil {
				return nil, err
			}
		}
		if i == len(s.found)-1 || s.found[i+1].volume.bucket != f.volume.bucket {
			s.sortByMetric(series[bucketStart:at])
			bucketStart = at
		}
	}
	return series, nil
}

// describe fills dst with the series in some slots of one page.
func (s *search) describe(dst []Series, v volumeView, slots []uint16, keep bool) (err error) {
	key := v.bucket.rangeAt(v.first + uint64(slots[0]-slots[0]%pageSize))
	sets, cached := s.index.labelSets.Get(key)
	if keep && !cached {
		sets = new(labelSets)
		sets.size.Store(8 * pageSize)
	}
	var p *page
	added := 0
	for i, slot := range slots {
		record := int(slot % pageSize)
		if sets != nil {
			if series := sets.series[record].Load(); series != nil {
				dst[i] = *series
				continue
			}
		}
		if p == nil {
			if p, err = v.page(key.first); err != nil {
				return err
			}
		}
		set, size := p.labels(record, &s.builder)
		if size == 0 {
			return fmt.Errorf("%w: series %d of bucket %d has no record", ErrMalformed, key.first+uint64(record), key.salt)
		}
		dst[i] = Series{set, Key{key.first + uint64(record), p.metric(record), v.bucket.salt}}
		if keep {
			sets.series[record].Store(new(dst[i]))
			added += size + 48
		}
	}
	if added > 0 {
		s.index.labelSets.Put(key, sets, int(sets.size.Add(int64(added))))
	}
	return nil
}

func (v volumeView) page(first uint64) (*page, error) {
	if first == v.view.open.first {
		return &v.view.open, nil
	}
	return v.bucket.closedPage(first)
}

// sortByMetric is a stable sort: by radix, on the bytes in which UIDs differ.
func (s *search) sortByMetric(series []Series) {
	var differing uint32
	for i := range series {
		differing |= series[i].Metric ^ series[0].Metric
	}
	if differing == 0 {
		return
	}
	if len(series) < 16 {
		slices.SortStableFunc(series, func(a, b Series) int { return int(int64(a.Metric) - int64(b.Metric)) })
		return
	}
	s.sorting = extend(s.sorting, len(series))
	for shift := 0; shift < 32; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var starts [256]int
		unsorted := s.sorting[:copy(s.sorting, series)]
		for i := range unsorted {
			starts[byte(unsorted[i].Metric>>shift)]++
		}
		sum := 0
		for digit, count := range starts {
			starts[digit], sum = sum, sum+count
		}
		for i := range unsorted {
			digit := byte(unsorted[i].Metric >> shift)
			series[starts[digit]] = unsorted[i]
			starts[digit]++
		}
	}
}
