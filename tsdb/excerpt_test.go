package tsdb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/wire"
)

// FuzzMessages gives the same bytes to the decoders of what other nodes send.
func FuzzMessages(f *testing.F) {
	const all = ReadSamples | ReadHistograms | ReadStarts | ReadExemplars
	span := column.Span{From: 1, To: 9}
	f.Add(uint8(0), envelope{buckets: index.FirstBuckets(16), timeout: 5, limit: 9, spent: 1}.append(nil))
	f.Add(uint8(0), searchArgs{span: span, limit: 3, name: "a", prefix: "b"}.append(nil))
	f.Add(uint8(0), (&excerptRequest{parts: all, budget: 99, items: []excerptItem{{index.Key{ID: 7}, span}}}).append(nil))
	f.Add(uint8(0), wire.AppendText(wire.AppendText(wire.AppendSpan([]byte{1}, span), "job"), "\x01a\x01"))
	samples := column.Run{Times: []int64{2}, Values: []float64{0}, Kinds: []column.Kind{column.Empty}}
	f.Add(uint8(ReadSamples|ReadHistograms), wire.AppendSpan(append(wire.AppendRun(wire.AppendSpan(nil, span), &samples), 1, 4, 1, 'x', 0), span))
	f.Fuzz(func(t *testing.T, parts uint8, message []byte) {
		e := decodeEnvelope(wire.NewDecoder(message))
		require.Equal(t, e, decodeEnvelope(wire.NewDecoder(e.append(nil))))
		q := decodeExcerptRequest(wire.NewDecoder(message))
		require.Equal(t, q, decodeExcerptRequest(wire.NewDecoder(q.append(nil))))
		encoded := decodeSearchArgs(wire.NewDecoder(message)).append(nil)
		require.Equal(t, encoded, decodeSearchArgs(wire.NewDecoder(encoded)).append(nil))
		if c, err := mergeCensuses([]Answer[[]byte]{{Value: message}}); err == nil {
			_ = c.eachLabel(t.Context(), func(string, map[string]int) {})
		}

		var x excerpt
		if x.decode(index.Key{}, Parts(parts), message) != nil {
			return
		}
		for _, part := range []Parts{ReadSamples, ReadStarts, ReadExemplars} {
			var run column.Run
			x.readTrack(part, span, &run)
			require.Len(t, run.Values, run.Len())
			for cells := x.scan(part, span); cells.Next(); {
				require.LessOrEqual(t, len(cells.Cell().Value), len(message))
			}
		}
	})
}
