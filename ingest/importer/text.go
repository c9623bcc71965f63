package importer

import (
	"bytes"
	"context"

	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/tsdb"
)

// TextContentType marks a body in OpenTSDB's text format.
const TextContentType = "text/x-opentsdb"

// CutPut returns the point on a line of the text format, without any put before it.
// A line that is a point of the metric "put" stays whole.
func CutPut(line []byte) []byte {
	word, rest := point.CutField(line)
	if len(word) != 3 || !bytes.EqualFold(word, []byte("put")) {
		return line
	}
	second, after := point.CutField(rest)
	if len(second) > 0 && '0' <= second[0] && second[0] <= '9' {
		_, after = point.CutField(after)
		if fourth, _ := point.CutField(after); len(fourth) == 0 || bytes.IndexByte(fourth, '=') >= 0 {
			return line
		}
	}
	return rest
}

// text stores points by the rules of telnet's put.
type text struct {
	*account
	body           []byte
	counted, lines int // body[:counted] has this many line ends
}

func storeText(ctx context.Context, db *tsdb.DB, body []byte, a *account) error {
	points := point.NewBatch(db, tsdb.DoorTelnet, &text{account: a, body: body})
	defer points.Close()
	points.Backfill()
	for rest := body; len(rest) > 0; {
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		if first, _ := point.CutField(line); len(first) > 0 && first[0] != '#' {
			p := points.Next()
			p.Source = line
			points.Add(p.ParseLine(CutPut(line)))
		}
		if points.Size() > maxPending {
			if err := points.Commit(ctx); err != nil {
				return err
			}
			points.Backfill()
		}
	}
	points.Flush()
	a.report.Stored.Samples = int64(points.Accepted())
	return points.Commit(ctx)
}

func (*text) Labels(dst []tsdb.Label, p *point.Point) ([]tsdb.Label, error) {
	return point.LineLabels(dst, p)
}

// Refused numbers lines only now, so that good ones cost nothing.
func (t *text) Refused(p *point.Point, err error) {
	offset := cap(t.body) - cap(p.Source)
	t.counted, t.lines = offset, t.lines+bytes.Count(t.body[t.counted:offset], []byte("\n"))
	t.line, t.number = p.Source, t.lines+1
	t.check(err, 1)
	t.finishLine()
}
