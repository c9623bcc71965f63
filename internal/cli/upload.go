package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/halitedb/halite/ingest/importer"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/internal/textfile"
	"github.com/halitedb/halite/tsdb/dump"
)

// parcelBytes is the size at which a request is sent.
const parcelBytes = 4 << 20

// An uploader sends lines to the server. One request is in
// flight while the next is filled, so lines are stored in order and the last of
// two samples with one time wins, as it would at any other door.
type uploader struct {
	server server
	status *progress.Status

	format          *format
	filling, flying *parcel
	landed          chan error // nil unless a request is in flight
	err             error      // once set, nothing more is sent

	stored    dump.Totals
	faults    int64
	abandoned bool // some file was not read to its end
}

// A parcel is the body of one request.
type parcel struct {
	format  *format
	body    []byte
	origins []origin // of each line after the header
	report  importer.Report
}

// An origin is where a line came from. If it has an Err, the line was not sent,
// and a blank one holds its place.
type origin = textfile.Problem

// A format is a kind of request body: lines, between a header and an end if it has them.
type format struct{ contentType, header, end string }

var (
	exportFormat = format{dump.ContentType, dump.HeaderLine, dump.EndLine}
	textFormat   = format{contentType: importer.TextContentType}
)

func newUploader(server server, status *progress.Status) *uploader {
	return &uploader{server: server, status: status, format: &exportFormat, filling: new(parcel), flying: new(parcel)}
}

// use sets the format of the lines to come.
func (u *uploader) use(ctx context.Context, f *format) {
	u.send(ctx)
	u.format = f
}

// add queues a line, which has no line end.
func (u *uploader) add(ctx context.Context, from origin, line []byte) error {
	p := u.filling
	if len(p.origins) == 0 {
		p.format, p.body = u.format, append(p.body[:0], u.format.header...)
	}
	p.body, p.origins = append(append(p.body, line...), '\n'), append(p.origins, from)
	if len(p.body) >= parcelBytes || len(p.origins) >= importer.MaxListed {
		u.send(ctx)
	}
	return u.err
}

// refuse reports a fault, in order with those that the server finds.
func (u *uploader) refuse(ctx context.Context, from origin, fault error) error {
	from.Err = fault
	return u.add(ctx, from, nil)
}

// abandon reports a fault that costs the rest of its file.
func (u *uploader) abandon(ctx context.Context, from origin, fault error) error {
	u.abandoned = true
	return u.refuse(ctx, from, fault)
}

// writer returns a dump.Writer whose lines are queued under the origin that
// from holds at the time, for sources in other formats.
func (u *uploader) writer(ctx context.Context, from *origin) *dump.Writer {
	return dump.NewWriter(writerFunc(func(line []byte) (int, error) {
		return len(line), u.add(ctx, *from, bytes.TrimSuffix(line, []byte("\n")))
	}))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// flush waits until all that was added is stored or reported.
func (u *uploader) flush(ctx context.Context) error {
	u.send(ctx)
	u.await()
	return u.err
}

// reach finds out whether the server takes imports, before any input is read.
func (u *uploader) reach(ctx context.Context) error {
	return u.post(ctx, &parcel{format: &exportFormat, body: []byte(dump.HeaderLine)})
}

func (u *uploader) send(ctx context.Context) {
	if u.await(); u.err != nil || len(u.filling.origins) == 0 {
		return
	}
	p, landed := u.filling, make(chan error, 1)
	u.filling, u.flying, u.landed = u.flying, p, landed
	u.filling.origins = u.filling.origins[:0]
	go func() { landed <- u.post(ctx, p) }()
}

func (u *uploader) post(ctx context.Context, p *parcel) error {
	p.body, p.report = append(p.body, p.format.end...), importer.Report{}
	request := client.Request{Path: importer.Path, Header: http.Header{"Content-Type": {p.format.contentType}}, Body: p.body}
	err := u.server.read(ctx, request, func(body io.Reader) error {
		var answer struct{ Stored *dump.Totals }
		if json.NewDecoder(body).Decode(&answer) != nil || answer.Stored == nil {
			return fmt.Errorf("%s does not answer as Halite does; check --addr", u.server)
		}
		p.report.Stored = *answer.Stored
		return nil
	})
	if refusal, ok := errors.AsType[*client.StatusError](err); ok && json.Unmarshal(refusal.JSON, &p.report) == nil && len(p.report.Errors) > 0 {
		return nil
	}
	return err
}

// await takes account of the request in flight.
func (u *uploader) await() {
	if u.landed == nil {
		return
	}
	u.err, u.landed = <-u.landed, nil
	if u.err != nil {
		return
	}
	p := u.flying
	u.stored.Add(p.report.Stored)
	for _, e := range p.report.Errors {
		headerLines := strings.Count(p.format.header, "\n")
		p.origins[min(max(e.Line-headerLines, 1), len(p.origins))-1].Err = errors.New(e.Error)
	}
	last := ""
	for _, o := range p.origins {
		// The samples of one row of a table may all be refused alike.
		if o.Err != nil && o.String() != last {
			last = o.String()
			u.faults++
			u.status.Say(last)
		}
	}
}
