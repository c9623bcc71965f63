package telnet

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/tsdb"
)

const door = "telnet"

const (
	reasonUnknownCommand tsdb.Reason = "unknown_command"
	reasonUnsupported    tsdb.Reason = "unsupported_command"
)

var (
	errExit = errors.New("the client asked to exit")
	errHTTP = ingest.Refuse("not_telnet", "an HTTP request came in as telnet")
)

// handle carries out one line. An error ends the session.
func (s *session) handle(ctx context.Context, line []byte, overlong bool) error {
	if arguments, ok := bytes.CutPrefix(line, []byte("put ")); ok && s.started && !overlong {
		s.put(line, arguments)
		return nil
	}
	s.started = true
	line = bytes.TrimPrefix(line, []byte(ingest.ByteOrderMark))
	if isHTTP(line) {
		s.tally.Add(errHTTP, 1, func() []byte { return line })
		return errHTTP
	}
	if overlong {
		s.flush()
		s.Refused(&point.Point{Source: line}, ingest.Refuse(ingest.ReasonTooLarge, "line is longer than %d bytes", maxLine))
		return nil
	}

	switch command, arguments := point.CutField(line); string(command) {
	case "put":
		s.put(line, arguments)
	case "version":
		return s.reply(ctx, s.options.Version...)
	case "stats":
		// The figures should count the points sent before.
		if err := s.reply(ctx); err != nil || s.options.Stats == nil {
			return err
		}
		return s.reply(ctx, s.options.Stats()...)
	case "help":
		return s.reply(ctx, "available commands: dropcaches exit help put stats version ")
	case "dropcaches":
		if s.options.DropCaches != nil {
			s.options.DropCaches()
		}
		return s.reply(ctx, "Caches dropped.")
	case "exit":
		return errExit
	case "rollup":
		s.refuseCommand(line, reasonUnsupported, "rollup: not supported: put the raw points, and downsample in the query")
	case "histogram":
		s.refuseCommand(line, reasonUnsupported, "histogram: not supported: use Prometheus remote write, or put each bucket as a series")
	default:
		s.refuseCommand(line, reasonUnknownCommand, fmt.Sprintf("unknown command: %s.  Try `help'.", ingest.Excerpt(command)))
	}
	return nil
}

// refuseCommand answers with an error line. A blank line held no data, so it
// does not count as a refusal.
func (s *session) refuseCommand(line []byte, reason tsdb.Reason, reply string) {
	s.flush()
	s.replies.addError(reply)
	if len(bytes.TrimSpace(line)) > 0 {
		s.tally.Add(ingest.Refuse(reason, "%s", reply), 1, func() []byte { return line })
	}
}

// Labels implements point.Format.
func (s *session) Labels(dst []tsdb.Label, p *point.Point) ([]tsdb.Label, error) {
	return point.LineLabels(dst, p)
}

// Refused implements point.Format.
func (s *session) Refused(p *point.Point, err error) {
	s.tally.Add(err, 1, func() []byte { return p.Source })
	if refusal := ingest.RefusalOf(err); refusal.Reason == point.ReasonInvalidNumber {
		s.replies.addError("put: invalid value: " + refusal.Detail)
	} else {
		s.replies.addError("put: illegal argument: " + refusal.Detail)
	}
}

// isHTTP reports whether line is an HTTP request line or the Host header,
// which gives away a request whose first line was too long to read.
func isHTTP(line []byte) bool {
	method, rest := point.CutField(line)
	_, rest = point.CutField(rest)
	protocol, _ := point.CutField(rest)
	return bytes.HasPrefix(protocol, []byte("HTTP/")) || bytes.EqualFold(method, []byte("Host:"))
}
