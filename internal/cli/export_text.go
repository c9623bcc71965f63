package cli

import (
	"io"

	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/tsdb/dump"
)

// A textConverter takes an export, one line with each Write, and writes OpenTSDB's text format.
type textConverter struct {
	dump.Text
	dst     io.Writer
	decoder dump.Decoder
	lines   []byte
}

func (c *textConverter) Write(line []byte) (int, error) {
	record, err := c.decoder.Decode(line)
	if err == nil {
		c.lines = c.Append(c.lines[:0], record)
		_, err = c.dst.Write(c.lines)
	}
	return len(line), err
}

func reportLosses(status *progress.Status, lost dump.Losses) {
	if lost == (dump.Losses{}) {
		return
	}
	status.Say("left out, since OpenTSDB's text format cannot hold them (--format=halite can):")
	for _, kind := range []struct {
		n           int64
		noun, which string
	}{
		{lost.BadName, "sample", ` of series with a blank, quote or control character in a name, or "=" in a tag`},
		{lost.Histogram, "native histogram", ""},
		{lost.NotFinite, "sample", " with NaN, an infinity or a stale marker"},
		{lost.TooEarly, "sample", " from before 1970-01-01T00:00:01Z"},
		{lost.Starts, "start timestamp", ""},
		{lost.Exemplars, "exemplar", ""},
		{lost.Metadata, "metadata record", ""},
		{lost.Notes, "note", " (annotations, uidmeta and tsmeta)"},
	} {
		if kind.n > 0 {
			status.Say("  " + count(kind.n, kind.noun) + kind.which)
		}
	}
}
