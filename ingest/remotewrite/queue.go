package remotewrite

import "github.com/halitedb/halite/tsdb"

// An entry is one TimeSeries message, and the verdict on its labels.
type entry struct {
	data    []byte
	content []byte // the part of data that holds its samples, histograms and exemplars

	ref     tsdb.Ref
	refusal error   // if not nil, ref means nothing
	ballot  *ballot // nil unless an HA replica sent the entry

	metadata seriesMetadata // 2.0 only
}

// probeSize is how many series are looked up at once: enough for their cache
// misses to overlap, few enough that their bytes are still in the CPU's cache.
const probeSize = 128

// A queue holds entries until there are enough to look up together.
type queue struct {
	waiting int
	entries [probeSize]entry
	keys    [probeSize]tsdb.Fingerprint
	refs    [probeSize]tsdb.Ref
}

// vacancy returns the place in which to build the next entry.
func (q *queue) vacancy() *entry { return &q.entries[q.waiting] }

// push queues the entry in the vacancy, and reports whether a flush is due.
func (q *queue) push(key tsdb.Fingerprint) (full bool) {
	q.keys[q.waiting] = key
	q.waiting++
	return q.waiting == probeSize
}

// flush sets each entry's ref, which is NoRef if its key missed, and writes it.
func (q *queue) flush(w *writer, write func(*entry, tsdb.Fingerprint) error) error {
	for i, ref := range w.appender.Lookup(q.refs[:0], q.keys[:q.waiting]) {
		q.entries[i].ref = ref
		if err := write(&q.entries[i], q.keys[i]); err != nil {
			return err
		}
	}
	q.waiting = 0
	return w.checkRoom()
}
