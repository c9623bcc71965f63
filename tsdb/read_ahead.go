package tsdb

import (
	"context"
	"sort"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// The excerpts of one call. Their number follows from the size of those before.
const (
	batchBytes      = 1 << 20
	firstBatchItems = 1024
	maxBatchItems   = 16384
)

// batchBudget leaves most of a small allowance to the query itself.
func batchBudget(ctx context.Context) int {
	return int(min(batchBytes, allowance.Of(ctx).Limit()/64))
}

// readAhead fetches the excerpts that a Reader expects, a batch at a time: one is
// being read while the next is on its way. Item i is span i%len(spans) of series
// i/len(spans).
type readAhead struct {
	ctx    context.Context
	db     *DB
	series []Series
	spans  []column.Span
	parts  Parts

	at        int               // the item that was taken last, or -1
	positions map[index.Key]int // made once series are asked for out of order
	batchSize int
	current   *batchOfExcerpts
	next      *batchOfExcerpts // or nil
}

// batchOfExcerpts is the items from first on that were not in this node's store.
type batchOfExcerpts struct {
	first  int
	cancel context.CancelFunc
	done   chan struct{}

	// These are set once done is closed.
	excerpts    [][]byte // by item; nil for those that were left out
	count, size int
	err         error
}

func (b *batchOfExcerpts) end() int { return b.first + len(b.excerpts) }

func (b *batchOfExcerpts) get(item int) []byte {
	if b == nil || item < b.first || item >= b.end() {
		return nil
	}
	return b.excerpts[item-b.first]
}

// take returns the encoded excerpt of a series whose span holds t, or nil if that
// is not expected or was taken just before.
func (a *readAhead) take(key index.Key, t int64, here BucketSet) ([]byte, error) {
	item := a.find(key, t, here)
	if item < 0 || item == a.at {
		return nil, nil
	}
	a.at = item
	if excerpt := a.current.get(item); excerpt != nil {
		return excerpt, nil
	}
	a.drop(&a.current)
	if a.next != nil && a.next.first <= item {
		<-a.next.done
	}
	if a.next == nil || a.next.first > item || a.next.err == nil && a.next.get(item) == nil {
		a.start(item, here)
		<-a.next.done
	}
	if a.current, a.next = a.next, nil; a.current.err != nil {
		return nil, a.current.err
	}
	a.batchSize = min(maxBatchItems, 1+batchBudget(a.ctx)*a.current.count/a.current.size)
	a.start(a.current.end(), here)
	return a.current.get(item), nil
}

// find returns an item, or -1.
func (a *readAhead) find(key index.Key, t int64, here BucketSet) int {
	span := sort.Search(len(a.spans), func(i int) bool { return a.spans[i].To >= t })
	if span == len(a.spans) || !a.spans[span].Contains(t) {
		return -1
	}
	latest := max(0, a.at) / len(a.spans)
	for i := latest; i < len(a.series); i++ {
		if a.series[i].Key == key {
			return i*len(a.spans) + span
		}
		if i > latest && !here.Has(a.series[i].Bucket()) {
			break
		}
	}
	if a.positions == nil {
		a.positions = positionsOf(a.series)
	}
	if i, ok := a.positions[key]; ok {
		return i*len(a.spans) + span
	}
	return -1
}

// start makes next the batch that begins at an item, if any from there on is foreign.
func (a *readAhead) start(item int, here BucketSet) {
	a.drop(&a.next)
	q := excerptRequest{parts: a.parts, budget: 2 * batchBudget(a.ctx)} // twice, so that few are cut short
	var numbers []int
	for ; item < len(a.series)*len(a.spans) && len(numbers) < a.batchSize; item++ {
		if key := a.series[item/len(a.spans)].Key; !here.Has(key.Bucket()) {
			numbers, q.items = append(numbers, item), append(q.items, excerptItem{key, a.spans[item%len(a.spans)]})
		}
	}
	if len(numbers) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(a.ctx)
	b := &batchOfExcerpts{first: numbers[0], cancel: cancel, done: make(chan struct{})}
	a.next = b
	go func() {
		defer close(b.done)
		var fetched [][]byte
		if fetched, b.size, b.err = q.fetch(ctx, a.db); b.err != nil {
			return
		}
		complete := 0
		for i, excerpt := range fetched {
			if excerpt == nil {
				continue
			}
			if b.count++; complete == i {
				complete++
			}
		}
		b.excerpts = make([][]byte, numbers[complete-1]+1-b.first)
		for i, excerpt := range fetched[:complete] {
			b.excerpts[numbers[i]-b.first] = excerpt
		}
	}()
}

func (a *readAhead) drop(batch **batchOfExcerpts) {
	if b := *batch; b != nil {
		b.cancel()
		<-b.done
		allowance.Of(a.ctx).Refund(b.size)
		*batch = nil
	}
}

func (a *readAhead) close() {
	a.drop(&a.current)
	a.drop(&a.next)
}
