package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/halitedb/halite/ingest/importer"
	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/internal/cli/internal/csvpoints"
	"github.com/halitedb/halite/internal/textfile"
	"github.com/halitedb/halite/tsdb/dump"
)

var errFormat = errors.New(`not a Halite export, OpenTSDB's "METRIC TIME VALUE TAG=VALUE" lines, or CSV with a header; ` +
	`if it is CSV, name its column of times with --time-column`)

// importFile tells the format of f by its first lines, and feeds up from it.
func importFile(ctx context.Context, up *uploader, f textfile.File, csv csvpoints.Options) (err error) {
	head := f.Ahead()
	first := slices.IndexFunc(head, func(l textfile.Line) bool { return !l.IsRemark() })
	switch {
	case first < 0 && f.Err() != nil:
	case first < 0 && !f.More():
		err = up.refuse(ctx, origin{Source: f.Name}, textfile.ErrEmpty)
	case first >= 0 && bytes.HasPrefix(bytes.TrimSpace(head[first].Text), []byte("{")):
		err = importExport(ctx, up, f)
	case first < 0 || isPoint(head[first]):
		err = importText(ctx, up, f)
	default:
		if table := csv.FindTable(f.Lines); table != nil {
			err = importTable(ctx, up, f, table, csv)
		} else if slices.ContainsFunc(head, resemblesPoint) {
			err = importText(ctx, up, f)
		} else {
			err = up.abandon(ctx, origin{Source: f.Name, Line: head[first].Number}, errFormat)
		}
	}
	if damage, found := f.Damage(); found && err == nil {
		return up.abandon(ctx, damage, damage.Err)
	}
	return err
}

// isPoint reports whether line is a point, and not a title such as "Report 2026 3".
func isPoint(line textfile.Line) bool {
	var p point.Point
	if p.ParseLine(importer.CutPut(line.Text)) != nil {
		return false
	}
	labels, err := point.LineLabels(nil, &p)
	return err == nil && (len(labels) > 1 || p.Time > 1e11)
}

// resemblesPoint is also true of most faulty points.
func resemblesPoint(line textfile.Line) bool {
	text := importer.CutPut(line.Text)
	fields := strings.Fields(string(text))
	return len(text) < len(line.Text) || isPoint(line) ||
		len(fields) > 2 && !strings.ContainsAny(fields[0], ",;|") && strings.Contains(fields[len(fields)-1], "=")
}

// importExport sends the lines of an export as they are, for the server to decode.
func importExport(ctx context.Context, up *uploader, f textfile.File) error {
	var frame dump.Frame
	for f.Next() {
		here := origin{Source: f.Name, Line: f.Number}
		data, err := frame.Next(f.Text)
		switch {
		case errors.Is(err, dump.ErrTruncated):
			err = up.refuse(ctx, here, fmt.Errorf("another export begins here, but %w", err))
		case err != nil:
			return up.abandon(ctx, here, fmt.Errorf("%w; the rest of the file was skipped", err))
		case f.TooLong:
			err = up.refuse(ctx, here, f.TooLongError())
		case data:
			err = up.add(ctx, here, f.Text)
		}
		if err != nil {
			return err
		}
	}
	if err := frame.Close(); err != nil && f.Err() == nil {
		return up.refuse(ctx, origin{Source: f.Name}, err)
	}
	return nil
}

// importText does the same for OpenTSDB's text format.
func importText(ctx context.Context, up *uploader, f textfile.File) (err error) {
	up.use(ctx, &textFormat)
	defer up.use(ctx, &exportFormat)
	for err == nil && f.Next() {
		if here := (origin{Source: f.Name, Line: f.Number}); f.TooLong {
			err = up.refuse(ctx, here, f.TooLongError())
		} else {
			err = up.add(ctx, here, f.Text)
		}
	}
	return err
}

// importTable sends CSV in the export format, since its tags may hold any text.
func importTable(ctx context.Context, up *uploader, f textfile.File, table *textfile.Table, o csvpoints.Options) error {
	reader, line, err := csvpoints.NewReader(table, o)
	here := origin{Source: f.Name, Line: line}
	if err != nil {
		return up.abandon(ctx, here, fmt.Errorf("%w; nothing of this file was stored", err))
	}
	note := func(text string) { up.status.Say(f.Note(text)) }
	if table.Titles > 0 {
		note("skipped " + count(int64(table.Titles), "line") + " above the header")
	}
	if layout := reader.Layout(); layout != "" {
		note(layout)
	}
	var sample dump.Samples
	out := up.writer(ctx, &here)
	for p := range reader.Points {
		switch here.Line = p.Line; {
		case p.Final:
			err = up.abandon(ctx, here, fmt.Errorf("%w; the rows above were stored without such a tag, and the rest of the file was skipped", p.Err))
		case p.Err != nil:
			err = up.refuse(ctx, here, p.Err)
		default:
			sample.Reset()
			sample.Append(p.Time, p.Value)
			out.Samples(p.Series, &sample)
			err = out.Err()
		}
		if err != nil {
			return err
		}
	}
	if reader.AssumedUTC() {
		note("times without a zone were read as UTC; --timezone names another")
	}
	if reader.Missing > 0 {
		note(count(reader.Missing, "cell") + " had no value")
	}
	return nil
}
