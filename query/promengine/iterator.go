package promengine

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/promengine/internal/native"
	"github.com/halitedb/halite/tsdb"
)

// pageLen is how many samples' histograms an iterator holds at once. A histogram
// is a hundred times the size of a float, so a long series is not decoded whole.
const pageLen = 512

// histogramReader is the part of tsdb.Reader that an iterator goes back to.
type histogramReader interface {
	Histograms(*tsdb.Series, *tsdb.Samples) ([]tsdb.Histogram, error)
}

// sampleIterator walks the samples of one series.
type sampleIterator struct {
	ctx     context.Context
	reader  histogramReader
	series  *tsdb.Series
	samples tsdb.Samples
	starts  []int64 // of each sample, or empty
	first   int     // those before lie outside the span
	at      int
	err     error

	page      []native.Sample // empty in a series of floats
	pageStart int             // the sample of page[0]
}

// rewind starts over on the samples that a read, with this outcome, has left.
func (it *sampleIterator) rewind(err error) {
	it.at, it.page, it.pageStart, it.err = -1, nil, 0, err
	if err != nil {
		it.samples.Reset()
	}
	it.samples.ToFloats()
}

func (it *sampleIterator) Next() chunkenc.ValueType {
	it.at = max(it.at+1, it.first)
	return it.valueType()
}

// millis keeps go vet from taking Seek for a faulty io.Seeker.
type millis = int64

func (it *sampleIterator) Seek(t millis) chunkenc.ValueType {
	it.at = max(it.at, it.first)
	if times := it.samples.Times; it.at < len(times) && times[it.at] < t {
		skipped, _ := slices.BinarySearch(times[it.at:], t)
		it.at += skipped
	}
	return it.valueType()
}

func (it *sampleIterator) valueType() chunkenc.ValueType {
	for it.err == nil && it.at < it.samples.Len() {
		if len(it.samples.Kinds) == 0 {
			return chunkenc.ValFloat
		}
		if it.at < it.pageStart+len(it.page) {
			return it.current().Type()
		}
		if err := it.turnPage(); err != nil {
			it.rewind(err)
		}
	}
	return chunkenc.ValNone
}

// turnPage decodes the histograms from the current sample on. It begins one
// earlier, since a sample's reset hint follows from the one before. If some have
// been deleted since the read, it forgets them and must be called again.
func (it *sampleIterator) turnPage() error {
	if err := it.ctx.Err(); err != nil {
		return err
	}
	first, end := max(0, it.at-1), min(it.at+pageLen, it.samples.Len())
	part := it.samples.Slice(first, end)
	kept := tsdb.Samples{Run: column.Run{Times: slices.Clone(part.Times), Values: slices.Clone(part.Values), Kinds: slices.Clone(part.Kinds)}}
	stored, err := it.reader.Histograms(it.series, &kept)
	if err != nil {
		return err
	}
	if kept.Len() == part.Len() {
		it.pageStart, it.page = first, native.Present(&part, stored)
		return nil
	}
	it.pageStart, it.page = 0, nil
	for i := end - 1; i >= first; i-- {
		if _, found := slices.BinarySearch(kept.Times, it.samples.Times[i]); !found {
			it.forget(i)
		}
	}
	return nil
}

func (it *sampleIterator) forget(i int) {
	it.samples.Remove(i, i+1)
	if len(it.starts) > 0 {
		it.starts = slices.Delete(it.starts, i, i+1)
	}
	if i < it.at {
		it.at--
	}
}

func (it *sampleIterator) current() native.Sample { return it.page[it.at-it.pageStart] }

func (it *sampleIterator) At() (int64, float64) { return it.AtT(), it.samples.Values[it.at] }
func (it *sampleIterator) AtT() int64           { return it.samples.Times[it.at] }
func (it *sampleIterator) Err() error           { return queryError(it.err) }

func (it *sampleIterator) AtST() int64 {
	if len(it.starts) == 0 {
		return 0
	}
	return it.starts[it.at]
}

func (it *sampleIterator) AtHistogram(dst *histogram.Histogram) (int64, *histogram.Histogram) {
	return it.AtT(), copyInto(dst, it.current().Int)
}

func (it *sampleIterator) AtFloatHistogram(dst *histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	if h := it.current().Int; h != nil {
		return it.AtT(), h.ToFloat(dst)
	}
	return it.AtT(), copyInto(dst, it.current().Float)
}

// copyInto copies h to dst. Without a dst the copy shares its buckets, as that
// of a chunk's iterator does; pages are never overwritten.
func copyInto[H any, P interface {
	*H
	CopyTo(P)
}](dst, h P) P {
	if dst == nil {
		shallow := *h
		return &shallow
	}
	h.CopyTo(dst)
	return dst
}
