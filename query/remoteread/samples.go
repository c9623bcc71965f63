package remoteread

import (
	"context"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// sendSamples answers with a ReadResponse. Its length comes first, so all of it
// has to be built before any is sent.
func (h *Handler) sendSamples(ctx context.Context, rc *fasthttp.RequestCtx, queries []query) error {
	response := &samplesResponse{maxBytes: h.opts.MaxBytes, memory: allowance.Of(ctx)}
	for _, q := range queries {
		selected, err := newSelection(ctx, h.db, q)
		if err != nil {
			return err
		}
		response.labelsOnly = q.labelsOnly
		header, start := response.block.reserve(), response.block.size
		if err := selected.readInto(ctx, response); err != nil {
			return err
		}
		response.block.fill(header, appendHeader(nil, resultsField, response.block.size-start))
	}
	body, size := response.block.finish()
	rc.SetContentType("application/x-protobuf")
	rc.Response.Header.SetContentEncoding("snappy")
	rc.SetBodyStream(body, size)
	admission.Sending(rc, 0) // the block is paid for
	return nil
}

// samplesResponse is the sink that builds a ReadResponse.
type samplesResponse struct {
	block      snappyBlock
	maxBytes   int
	memory     *allowance.Allowance
	paid       int // bytes
	labelsOnly bool
	series     []byte // the TimeSeries under way
	hasSamples bool
}

func (r *samplesResponse) begin(ls labels.Labels) {
	r.series, r.hasSamples = appendLabels(r.series[:0], ls), false
}

func (r *samplesResponse) addFloats(times []int64, values []float64) error {
	if !r.labelsOnly {
		for i, t := range times {
			r.series = appendSample(r.series, t, values[i])
		}
	}
	return r.added()
}

func (r *samplesResponse) addHistogram(t int64, h tsdb.Histogram) error {
	switch {
	case r.labelsOnly:
	case h.Int != nil:
		r.series = appendMessage(r.series, histogramsField, new(prompb.FromIntHistogram(t, h.Int)))
	default:
		r.series = appendMessage(r.series, histogramsField, new(prompb.FromFloatHistogram(t, h.Float)))
	}
	return r.added()
}

func (r *samplesResponse) added() error {
	r.hasSamples = true
	if r.block.size+len(r.series) > r.maxBytes {
		return errTooLarge(r.maxBytes)
	}
	// A series is copied into the block, and compressed, before it is let go.
	more := r.block.compressed + 3*cap(r.series) - r.paid
	r.paid += more
	return r.memory.Spend(more)
}

func (r *samplesResponse) end() error {
	if r.hasSamples {
		r.block.write(appendHeader(nil, seriesField, len(r.series)))
		r.block.write(r.series)
	}
	return nil
}
