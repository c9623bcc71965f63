package history

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

const (
	// maxMessageBytes bounds a frame of chunks, or a whole answer of samples.
	maxMessageBytes = 64 << 20
	// visitSamples is how many samples are gathered before they are passed on.
	visitSamples = 8192
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A decoder passes on the samples of one answer that lie in span.
type decoder struct {
	span  column.Span
	limit int // bytes of an answer of samples
	visit Visit

	builder labels.ScratchBuilder
	samples dump.Samples
}

func broken(err error) error { return fmt.Errorf("%w: %w", errBroken, err) }

// readChunks reads the response type STREAMED_XOR_CHUNKS.
func (d *decoder) readChunks(body io.Reader) error {
	src := bufio.NewReaderSize(body, 64<<10)
	var frame bytes.Buffer
	for {
		size, err := binary.ReadUvarint(src)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return broken(err)
		}
		if size > maxMessageBytes {
			return fmt.Errorf("%w (a frame of %d bytes)", errTooMuch, size)
		}
		frame.Reset()
		if _, err := io.CopyN(&frame, src, crc32.Size+int64(size)); err != nil {
			return broken(err)
		}
		if sum := binary.BigEndian.Uint32(frame.Next(crc32.Size)); sum != crc32.Checksum(frame.Bytes(), castagnoli) {
			return broken(errors.New("a frame has the wrong checksum"))
		}
		if err := d.readFrame(frame.Bytes()); err != nil {
			return err
		}
	}
}

func (d *decoder) readFrame(frame []byte) error {
	var message prompb.ChunkedReadResponse
	if err := message.Unmarshal(frame); err != nil {
		return broken(err)
	}
	for _, s := range message.ChunkedSeries {
		series := s.ToLabels(&d.builder, nil)
		for i, chunk := range s.Chunks {
			if err := d.addChunk(chunk); err != nil {
				return broken(fmt.Errorf("a chunk of %s: %w", series, err))
			}
			if i == len(s.Chunks)-1 || d.samples.Len() >= visitSamples {
				if err := d.flush(series); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (d *decoder) addChunk(c prompb.Chunk) (err error) {
	defer func() { // chunkenc trusts its input
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	chunk, err := chunkenc.FromData(chunkenc.Encoding(c.Type), c.Data)
	if err != nil {
		return err
	}
	if err := checkLayout(chunk.Encoding(), c.Data); err != nil {
		return err
	}
	it, s := chunk.Iterator(nil), &d.samples
	for kind := it.Next(); kind != chunkenc.ValNone; kind = it.Next() {
		if !d.span.Contains(it.AtT()) { // chunks are sent whole
			continue
		}
		switch kind {
		case chunkenc.ValHistogram:
			t, h := it.AtHistogram(nil)
			s.AppendHistogram(t, tsdb.Histogram{Int: h})
		case chunkenc.ValFloatHistogram:
			t, h := it.AtFloatHistogram(nil)
			s.AppendHistogram(t, tsdb.Histogram{Float: h})
		default:
			t, f := it.At()
			s.Append(t, column.FloatNumber(f))
		}
		s.Starts = append(s.Starts, it.AtST())
	}
	return it.Err()
}

// readSamples reads the response type SAMPLES.
func (d *decoder) readSamples(body io.Reader) error {
	compressed, err := io.ReadAll(io.LimitReader(body, int64(d.limit)+1))
	if err != nil {
		return broken(err)
	}
	if size, _ := snappy.DecodedLen(compressed); max(size, len(compressed)) > d.limit {
		return fmt.Errorf("%w (over %d bytes)", errTooMuch, d.limit)
	}
	var message prompb.ReadResponse
	encoded, err := snappy.Decode(nil, compressed)
	if err == nil {
		err = message.Unmarshal(encoded)
	}
	if err != nil {
		return broken(err)
	}
	for _, result := range message.Results {
		for _, s := range result.Timeseries {
			d.addSeries(s)
			if err := d.flush(s.ToLabels(&d.builder, nil)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) addSeries(s *prompb.TimeSeries) {
	for floats, histograms := s.Samples, s.Histograms; len(floats)+len(histograms) > 0; {
		if len(histograms) == 0 || len(floats) > 0 && floats[0].Timestamp < histograms[0].Timestamp {
			if f := floats[0]; d.span.Contains(f.Timestamp) {
				d.samples.Append(f.Timestamp, column.FloatNumber(f.Value))
			}
			floats = floats[1:]
			continue
		}
		switch h := histograms[0]; {
		case !d.span.Contains(h.Timestamp):
		case h.IsFloatHistogram():
			d.samples.AppendHistogram(h.Timestamp, tsdb.Histogram{Float: h.ToFloatHistogram()})
		default:
			d.samples.AppendHistogram(h.Timestamp, tsdb.Histogram{Int: h.ToIntHistogram()})
		}
		histograms = histograms[1:]
	}
}

func (d *decoder) flush(series labels.Labels) error {
	if d.samples.Len() == 0 {
		return nil
	}
	defer d.samples.Reset()
	return d.visit(series, &d.samples)
}
