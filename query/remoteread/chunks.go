package remoteread

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/valyala/fasthttp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

const (
	chunksContentType = "application/x-streamed-protobuf; proto=prometheus.ChunkedReadResponse"

	// Both are Prometheus's own sizes.
	chunkSamples = 120
	frameSize    = 1 << 20 // bytes of chunks, after which a series goes on in a new frame

	// streamBytes is what a stream holds while it is sent: a series' chunks, and their frame.
	streamBytes = 2 * frameSize
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// sendChunks answers with a stream of ChunkedReadResponse frames.
func (h *Handler) sendChunks(ctx context.Context, rc *fasthttp.RequestCtx, queries []query) error {
	// Selecting comes first, while a failure can still have a status.
	selections := make([]*selection, len(queries))
	for i, q := range queries {
		var err error
		if selections[i], err = newSelection(ctx, h.db, q); err != nil {
			return err
		}
	}
	if !httpkit.CanStream(rc) {
		// rc stays untouched until nothing can fail, since the gate may start the request again.
		var body bytes.Buffer
		stream := &chunkStream{w: &body, maxBytes: h.opts.MaxBytes, memory: allowance.Of(ctx)}
		if err := stream.send(ctx, selections); err != nil {
			return err
		}
		rc.SetContentType(chunksContentType)
		rc.Response.SetBodyRaw(body.Bytes())
		admission.Sending(rc, body.Len())
		return nil
	}
	ctx, cancel := httpkit.Context(rc)
	httpkit.Stream(rc, chunksContentType, func(w *bufio.Writer) error {
		defer cancel()
		err := (&chunkStream{w: w, maxBytes: math.MaxInt}).send(ctx, selections)
		return cmp.Or(context.Cause(ctx), err)
	})
	admission.Sending(rc, streamBytes)
	return nil
}

// chunkStream is the sink that encodes samples as chunks, and sends those in frames.
type chunkStream struct {
	w              io.Writer
	sent, maxBytes int
	queryIndex     int
	memory         *allowance.Allowance // nil if frames are not held

	series     []byte // the ChunkedSeries of the frame under way
	labelsSize int    // how much of series is labels

	chunk         chunkenc.Chunk // nil between chunks
	appender      chunkenc.Appender
	meta          prompb.Chunk
	header, frame []byte
}

func (c *chunkStream) send(ctx context.Context, selections []*selection) (err error) {
	for i := 0; i < len(selections) && err == nil; i++ {
		c.queryIndex = i
		err = selections[i].readInto(ctx, c)
		selections[i] = nil
	}
	return err
}

func (c *chunkStream) begin(ls labels.Labels) {
	c.series = appendLabels(c.series[:0], ls)
	c.labelsSize = len(c.series)
}

// prepare sees to it that the open chunk can take a sample at t, and returns its room.
func (c *chunkStream) prepare(encoding chunkenc.Encoding, t int64) (room int, err error) {
	if c.chunk != nil && (c.chunk.Encoding() != encoding || c.chunk.NumSamples() >= chunkSamples) {
		if err := c.cut(); err != nil {
			return 0, err
		}
	}
	if c.chunk == nil {
		if c.chunk, err = chunkenc.NewEmptyChunk(encoding); err != nil {
			return 0, err
		}
		c.appender, err = c.chunk.Appender()
		c.meta.MinTimeMs = t
	}
	return chunkSamples - c.chunk.NumSamples(), err
}

func (c *chunkStream) addFloats(times []int64, values []float64) error {
	for len(times) > 0 {
		room, err := c.prepare(chunkenc.EncXOR, times[0])
		if err != nil {
			return err
		}
		n := min(room, len(times))
		for i, t := range times[:n] {
			c.appender.Append(0, t, values[i])
		}
		c.meta.MaxTimeMs, times, values = times[n-1], times[n:], values[n:]
	}
	return nil
}

func (c *chunkStream) addHistogram(t int64, h tsdb.Histogram) error {
	encoding := chunkenc.EncFloatHistogram
	if h.Int != nil {
		encoding = chunkenc.EncHistogram
	}
	_, err := c.prepare(encoding, t)
	if err != nil {
		return err
	}
	// New buckets make the appender recode the chunk. A reset, or another layout,
	// makes it start the next.
	var next chunkenc.Chunk
	var recoded bool
	if h.Int != nil {
		next, recoded, c.appender, err = c.appender.AppendHistogram(nil, 0, t, h.Int, false)
	} else {
		next, recoded, c.appender, err = c.appender.AppendFloatHistogram(nil, 0, t, h.Float, false)
	}
	if next != nil && err == nil {
		if !recoded {
			err = c.cut()
			c.meta.MinTimeMs = t
		}
		c.chunk = next
	}
	c.meta.MaxTimeMs = t
	return err
}

// cut moves the open chunk into the frame, after sending that if it is full.
func (c *chunkStream) cut() (err error) {
	if len(c.series)-c.labelsSize >= frameSize {
		err = c.sendFrame()
	}
	c.meta.Type, c.meta.Data = prompb.Chunk_Encoding(c.chunk.Encoding()), c.chunk.Bytes()
	c.series, c.chunk = appendMessage(c.series, chunksField, &c.meta), nil
	return err
}

func (c *chunkStream) end() error {
	if c.chunk == nil {
		return nil
	}
	if err := c.cut(); err != nil {
		return err
	}
	return c.sendFrame()
}

// sendFrame writes a message's length, its checksum and the message.
func (c *chunkStream) sendFrame() error {
	c.frame = append(appendHeader(c.frame[:0], seriesField, len(c.series)), c.series...)
	c.frame = protowire.AppendVarint(protowire.AppendTag(c.frame, queryIndexField, protowire.VarintType), uint64(c.queryIndex))
	c.series = c.series[:c.labelsSize]
	if c.sent += len(c.frame); c.sent > c.maxBytes {
		return errTooLarge(c.maxBytes)
	}
	if err := c.memory.Spend(2 * len(c.frame)); err != nil { // the body grows by doubling
		return err
	}
	c.header = binary.AppendUvarint(c.header[:0], uint64(len(c.frame)))
	c.header = binary.BigEndian.AppendUint32(c.header, crc32.Checksum(c.frame, castagnoli))
	if _, err := c.w.Write(c.header); err != nil {
		return err
	}
	_, err := c.w.Write(c.frame)
	return err
}
