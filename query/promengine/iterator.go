package promengine

import (
	"errors"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/halitedb/halite/tsdb"
)

var errHistogramUnreadable = errors.New("the series holds native histograms, which cannot be read")

// sampleIterator walks the decoded samples of one series.
type sampleIterator struct {
	samples tsdb.Samples
	at      int
	err     error
}

// rewind starts over on the samples that a read, with this outcome, has left.
func (it *sampleIterator) rewind(err error) {
	it.at, it.err = -1, err
	if err == nil && !toFloats(&it.samples) {
		it.err = errHistogramUnreadable
	}
	if it.err != nil {
		it.samples.Reset()
	}
}

// toFloats converts integers, and reports whether there are only floats then.
func toFloats(samples *tsdb.Samples) bool {
	samples.ToFloats()
	return len(samples.Kinds) == 0
}

func (it *sampleIterator) Next() chunkenc.ValueType {
	it.at++
	return it.valueType()
}

// millis keeps go vet from taking Seek for a faulty io.Seeker.
type millis = int64

func (it *sampleIterator) Seek(t millis) chunkenc.ValueType {
	it.at = max(it.at, 0)
	if times := it.samples.Times; it.at < len(times) && times[it.at] < t {
		skipped, _ := slices.BinarySearch(times[it.at:], t)
		it.at += skipped
	}
	return it.valueType()
}

func (it *sampleIterator) valueType() chunkenc.ValueType {
	if it.at >= it.samples.Len() {
		return chunkenc.ValNone
	}
	return chunkenc.ValFloat
}

func (it *sampleIterator) At() (int64, float64) { return it.AtT(), it.samples.Values[it.at] }
func (it *sampleIterator) AtT() int64           { return it.samples.Times[it.at] }
func (*sampleIterator) AtST() int64             { return 0 }
func (it *sampleIterator) Err() error           { return it.err }

func (*sampleIterator) AtHistogram(*histogram.Histogram) (int64, *histogram.Histogram) {
	panic("promengine: AtHistogram on a float sample")
}

func (*sampleIterator) AtFloatHistogram(*histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	panic("promengine: AtFloatHistogram on a float sample")
}
