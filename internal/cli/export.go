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
	"github.com/halitedb/halite/query/export"
	"github.com/halitedb/halite/tsdb/dump"
)

// Export writes the selection to the named file, or for "-" to standard output.
func Export(ctx context.Context, env Env, s Selection, file string) error {
	began, status := time.Now(), &status{out: env.Stderr}
	span, _, err := s.parse()
	if err != nil {
		return err
	}
	server, err := env.connect(status)
	if err != nil {
		return err
	}
	request := client.Request{Path: export.Path, Query: url.Values{
		"match[]": s.Match, "start_ms": {strconv.FormatInt(span.From, 10)}, "end_ms": {strconv.FormatInt(span.To, 10)},
	}}
	var frame dump.Frame
	download := func(dst io.Writer) error {
		return server.read(ctx, request, func(body io.Reader) error { return copyExport(dst, io.TeeReader(body, status), &frame) })
	}
	if file == standardStream {
		return download(env.Stdout)
	}
	status.begin("exporting", 0, true)
	err = writeFile(file, download)
	status.end()
	if err == nil {
		status.say(summary("exported", frame.Totals, began))
	}
	return err
}

// copyExport fails unless src is a whole export.
func copyExport(dst io.Writer, src io.Reader, frame *dump.Frame) error {
	lines, out := newLineReader(src, math.MaxInt), bufio.NewWriterSize(dst, 256<<10)
	for lines.next() {
		if _, err := frame.Next(lines.line); err != nil {
			return fmt.Errorf("the server's answer: %w", err)
		}
		if _, err := out.Write(append(lines.line, '\n')); err != nil {
			return err
		}
	}
	if lines.err != nil {
		return fmt.Errorf("the export is incomplete: the server broke off (%w); its log may say why", lines.err)
	}
	if err := frame.Close(); err != nil {
		return err
	}
	return out.Flush()
}
