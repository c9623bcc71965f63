package index

import "github.com/prometheus/prometheus/model/labels"

// Find returns the key of the series with this label set, or one with ID 0.
func (x *Index) Find(set LabelSet) (Key, error) {
	hash := set.Hash()
	b := x.buckets[hash%uint64(len(x.buckets))]
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.find(set, shortHash(hash))
}

// Holds reports whether a series has this key.
func (x *Index) Holds(key Key) (bool, error) {
	b := x.buckets[key.Salt]
	b.mu.Lock()
	defer b.mu.Unlock()
	p, err := b.pageOf(key.ID)
	return err == nil && key.Metric != 0 && p.metric(int(key.ID%pageSize)) == key.Metric, err
}

// LabelsOf returns the labels of a series, which are empty if it was removed.
func (x *Index) LabelsOf(key Key) (labels.Labels, error) {
	x.removing.RLock()
	defer x.removing.RUnlock()
	b := x.buckets[key.Salt]
	b.mu.Lock()
	defer b.mu.Unlock()
	p, err := b.pageOf(key.ID)
	if err != nil {
		return labels.EmptyLabels(), err
	}
	set, _ := p.labels(int(key.ID-p.first), &labels.ScratchBuilder{})
	return set, nil
}
