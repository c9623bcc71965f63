package telnet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/point"
	"github.com/halitedb/halite/tsdb"
)

const door = "telnet"

const (
	reasonUnknownCommand tsdb.Reason = "unknown_command"
	reasonUnsupported    tsdb.Reason = "unsupported_command"
	reasonDenied         tsdb.Reason = "denied"
)

var (
	errExit   = errors.New("the client asked to exit")
	errDenied = errors.New("the client lacks the right to a command")
	errHTTP   = ingest.Refuse("not_telnet", "an HTTP request came in as telnet")
)

// handle carries out one line. An error ends the session.
func (s *session) handle(ctx context.Context, line []byte, overlong bool) error {
	if arguments, ok := bytes.CutPrefix(line, []byte("put ")); ok && s.mayPut && !overlong {
		s.put(line, arguments)
		return nil
	}
	line = bytes.TrimPrefix(line, []byte(ingest.ByteOrderMark))
	if isHTTP(line) && (!s.started || !bytes.HasPrefix(line, []byte("put "))) {
		s.tally.Add(errHTTP, 1, func() []byte { return line })
		return errHTTP
	}
	s.started = true
	if overlong {
		s.flush()
		s.Refused(&point.Point{Source: line}, ingest.Refuse(ingest.ReasonTooLarge, "line is longer than %d bytes", maxLine))
		return nil
	}

	command, arguments := point.CutField(line)
	if err := s.permit(ctx, command); err != nil {
		return err
	}
	switch string(command) {
	case "put":
		s.mayPut = true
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

// needs is the access that each command takes. An unknown one takes httpkit.Identified.
var needs = map[string]httpkit.Access{
	"put": httpkit.Write, "rollup": httpkit.Write, "histogram": httpkit.Write,
	"stats": httpkit.Read, "dropcaches": httpkit.Operate,
	"version": httpkit.Identified, "help": httpkit.Identified, "exit": httpkit.Open,
}

// permit tells a client that may not use a command why, and then ends its session.
func (s *session) permit(ctx context.Context, command []byte) error {
	need, known := needs[string(command)]
	if !known {
		need = httpkit.Identified
	}
	if s.options.Permit == nil || need == httpkit.Open {
		return nil
	}
	denial := s.options.Permit(s.socket.Conn, need)
	if denial == nil {
		return nil
	}
	s.tally.Add(ingest.Refuse(reasonDenied, "%v", denial), 1, func() []byte { return command })
	return cmp.Or(s.reply(ctx, fmt.Sprintf("%s: %v", ingest.Excerpt(command), denial)), errDenied)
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
