package index

import "fmt"

// OpenBucket reads a bucket's list of volumes and its one open page. A bucket that
// is closed looks empty to searches, and must be given to no Writer.
func (x *Index) OpenBucket(salt int) error {
	if err := x.buckets[salt].open(); err != nil {
		return fmt.Errorf("open the index of bucket %d: %w", salt, err)
	}
	return nil
}

// CloseBuckets forgets all that is in memory of some buckets, since others may now
// change them. What was queued is dropped: no sample depends on it, and no key in
// it may be used again. No Writer may be at work meanwhile.
func (x *Index) CloseBuckets(closing BucketSet) {
	x.removing.Lock()
	defer x.removing.Unlock()
	for salt := range closing.All() {
		x.buckets[salt].close()
	}
	isClosing := func(k rangeKey) bool { return closing.Has(int(k.salt)) }
	x.days.DeleteFunc(func(k dayKey) bool { return isClosing(k.volume) })
	x.forgetSeries(isClosing)
	x.hashRows.DeleteFunc(func(k hashRowKey) bool { return closing.Has(int(k.salt)) })
}

// forgetSeries drops from the caches what was derived from the records of some
// pages and volumes.
func (x *Index) forgetSeries(stale func(rangeKey) bool) {
	x.pages.DeleteFunc(stale)
	x.labelSets.DeleteFunc(stale)
	x.names.DeleteFunc(stale)
	x.labels.DeleteFunc(func(k labelKey) bool { return stale(k.volume) })
}
