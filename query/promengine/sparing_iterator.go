package promengine

import (
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/halitedb/halite/colstore/column"
)

// sparingLen is how many samples a sparingIterator holds.
const sparingLen = 64

// sparingBytes is the memory of one, with the engine's wrapper around it.
const sparingBytes = 600 + 16*sparingLen

// holdsAllIterators reports whether Prometheus's engine, beneath a function,
// walks all the series of a selector side by side instead of one by one.
func holdsAllIterators(function string) bool {
	return function == "timestamp" || function == "start_timestamp"
}

// sparingIterator is a sampleIterator that reads its series a few samples at a
// time, so that one for each series of a query can be open at once.
type sparingIterator struct {
	sampleIterator
	set    *seriesSet
	unread column.Span
	width  uint64 // ms to read next; follows the pace of the samples
}

func (it *sparingIterator) Next() chunkenc.ValueType {
	if kind := it.sampleIterator.Next(); kind != chunkenc.ValNone {
		return kind
	}
	return it.readOn()
}

func (it *sparingIterator) Seek(t millis) chunkenc.ValueType {
	if kind := it.sampleIterator.Seek(t); kind != chunkenc.ValNone {
		return kind
	}
	it.unread.From = max(it.unread.From, t)
	return it.readOn()
}

// readOn moves to the first unread sample.
func (it *sparingIterator) readOn() chunkenc.ValueType {
	for it.err == nil && !it.unread.IsEmpty() {
		it.rewind(it.readSome())
		if kind := it.sampleIterator.Next(); kind != chunkenc.ValNone {
			return kind
		}
	}
	return chunkenc.ValNone
}

// nextSpan returns the first part of what is unread, in which it expects few samples.
func (it *sparingIterator) nextSpan() (column.Span, error) {
	span := it.unread
	reader, err := it.set.querier.readerOf(it.set, span)
	if err != nil {
		return span, err
	}
	if page, err := reader.Page(it.series, span.From); err != nil || !page.IsEmpty() {
		return page, err
	}
	if uint64(span.To-span.From) > it.width {
		span.To = span.From + int64(it.width)
	}
	return span, nil
}

func (it *sparingIterator) readSome() error {
	span, err := it.nextSpan()
	if err != nil {
		return err
	}
	all := &it.set.scratch
	all.series = it.series
	if err := it.set.read(all, span); err != nil {
		return err
	}
	end := min(all.first+sparingLen, all.samples.Len())
	if end < all.samples.Len() {
		span.To = all.samples.Times[end-1]
		it.width = uint64(span.To - span.From)
	} else {
		it.width = max(it.width, 2*it.width+1)
	}
	if span.To == it.unread.To {
		it.unread = column.NoTime()
	} else {
		it.unread.From = span.To + 1
	}

	// One sample more, from which the reset hint of the first follows.
	first := max(0, all.first-1)
	it.samples.Reset()
	it.first, it.starts = all.first-first, it.starts[:0]
	for i := first; i < end; i++ {
		it.samples.Append(all.samples.Times[i], all.samples.At(i))
	}
	if len(all.starts) > 0 {
		it.starts = append(it.starts, all.starts[first:end]...)
	}
	return it.ctx.Err()
}
