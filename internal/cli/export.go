package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/internal/textfile"
	"github.com/halitedb/halite/query/export"
	"github.com/halitedb/halite/tsdb/dump"
)

// Export writes the selection to the named file, or for "-" to standard output.
func Export(ctx context.Context, env Env, s Selection, format Format, file string) error {
	began, status := time.Now(), progress.New(env.Stderr)
	span, _, err := s.parse()
	if err != nil {
		return err
	}
	server, err := env.connect(ctx, status)
	if err != nil {
		return err
	}
	request := client.Request{Path: export.Path, Query: url.Values{
		"match[]": s.Match, "start_ms": {strconv.FormatInt(span.From, 10)}, "end_ms": {strconv.FormatInt(span.To, 10)},
	}}
	var frame dump.Frame
	var text textConverter
	download := func(dst io.Writer) error {
		out := bufio.NewWriterSize(dst, 256<<10)
		if dst = out; format == formatOpenTSDB {
			text.dst, dst = out, &text
		}
		err := server.read(ctx, request, func(body io.Reader) error { return copyExport(dst, io.TeeReader(body, status), &frame) })
		if err != nil {
			return err
		}
		reportLosses(status, text.Lost)
		return out.Flush()
	}
	if file == textfile.StandardStream {
		return download(env.Stdout)
	}
	status.BeginBytes("exporting", 0)
	err = writeFile(file, download)
	status.End()
	if format == formatOpenTSDB {
		frame.Totals = dump.Totals{Samples: text.Samples}
	}
	if err == nil {
		status.Say(summary("exported", frame.Totals, began))
	}
	return err
}

// copyExport gives dst one line at a time, and fails unless src is a whole export.
func copyExport(dst io.Writer, src io.Reader, frame *dump.Frame) error {
	lines := textfile.NewLines(src, math.MaxInt)
	for lines.Next() {
		if _, err := frame.Next(lines.Text); err != nil {
			return fmt.Errorf("the server's answer: %w", err)
		}
		if _, err := dst.Write(append(lines.Text, '\n')); err != nil {
			return err
		}
	}
	if lines.Err() != nil {
		return fmt.Errorf("the export is incomplete: the server broke off (%w); its log may say why", lines.Err())
	}
	return frame.Close()
}
