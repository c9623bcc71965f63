package remote

import (
	"bytes"
	"sync"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

// scanSender turns a scan into frames.
type scanSender struct {
	scanner service.Scanner
	out     encoder
}

var scanSenders = sync.Pool{New: func() any { return new(scanSender) }}

// scan answers whole if one frame holds everything, and otherwise streams.
func (s server) scan(rc *fasthttp.RequestCtx) error {
	ctx, cancel := httpkit.Context(rc)
	sender, streaming := scanSenders.Get().(*scanSender), false
	release := func() {
		cancel()
		sender.recycle()
	}
	defer func() {
		if !streaming {
			release()
		}
	}()
	decoding, err := reserve(ctx, rc)
	if err != nil {
		return err
	}
	table, scan, err := DecodeScan(decoding, bytes.Clone(rc.PostBody())) // the scanner refers to it
	if err != nil {
		return err
	}
	scanner, err := s.svc.Scan(ctx, table, scan)
	if err != nil {
		return err
	}
	if sender.scanner = scanner; !sender.fill() {
		rc.SetBody(sender.out.buf)
		return nil
	}
	if streaming = httpkit.CanStream(rc); !streaming {
		return errCannotStream
	}
	stream(rc, func(send func([]byte) error) error {
		defer release()
		for more := true; more; more = sender.fill() {
			if err := send(sender.out.buf); err != nil {
				return err
			}
		}
		return send(sender.out.buf)
	})
	return nil
}

// fill replaces the output with the next frame. At the scan's end it closes the
// scanner, so that no file is held while the client reads the rest.
func (s *scanSender) fill() (more bool) {
	var err error
	s.out.buf = s.out.buf[:0]
	s.out.frame(func() byte {
		for s.scanner.Next() {
			if s.out.cell(s.scanner.Cell()); len(s.out.buf) >= frameSize {
				more = true
				return frameMore
			}
		}
		err = s.scanner.Err()
		if s.closeScanner(); err != nil {
			return frameMore
		}
		return frameLast
	})
	if err != nil {
		s.out.frame(func() byte {
			body, _ := encodeError(err)
			s.out.buf = append(s.out.buf, body...)
			return frameError
		})
	}
	return more
}

func (s *scanSender) closeScanner() {
	if s.scanner != nil {
		s.scanner.Close()
		s.scanner = nil
	}
}

func (s *scanSender) recycle() {
	if s.closeScanner(); cap(s.out.buf) <= 2*frameSize {
		scanSenders.Put(s)
	}
}
