// Package cli does the work of the commands that talk to a running server:
// backup, export, import, query, shell, table and user; and of restore.
//
// Invariants:
//   - Data goes to standard output, and all else to standard error.
//   - A command returns nil only if it did all that was asked.
//   - Memory does not grow with the size of an export or an import.
package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/tsdb/dump"
)

// Env is what every command runs with.
type Env struct {
	Addr           string // of the server: HOST:PORT or a URL
	Login          Login
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Selection is some series over some time. The zero value is everything.
type Selection struct {
	Match      []string // PromQL selectors; a series needs to satisfy one
	Start, End Time
}

func (s Selection) parse() (column.Span, [][]*labels.Matcher, error) {
	all := column.AllTime()
	span := column.Span{From: s.Start.or(all.From), To: s.End.or(all.To)}
	if span.IsEmpty() {
		return span, nil, fmt.Errorf("--end (%v) is before --start (%v)", s.End, s.Start)
	}
	selectors := make([][]*labels.Matcher, len(s.Match))
	for i, text := range s.Match {
		var err error
		if selectors[i], err = parser.NewParser(parser.Options{}).ParseMetricSelector(text); err != nil {
			return span, nil, fmt.Errorf("--match %q is not a selector such as 'up{job=\"node\"}': %w", text, err)
		}
	}
	return span, selectors, nil
}

// server is the Halite that a command talks to.
type server struct{ *client.Client }

func (e Env) connect(ctx context.Context, status *progress.Status) (server, error) {
	credentials, err := e.credentials(ctx)
	if err != nil {
		return server{}, err
	}
	c, err := client.NewAs(e.Addr, credentials, status.Say)
	if err != nil {
		return server{}, fmt.Errorf("--addr: %w", err)
	}
	return server{c}, nil
}

// read sends a request, and passes the body of a successful answer to use.
func (s server) read(ctx context.Context, r client.Request, use func(body io.Reader) error) error {
	resp, err := s.Do(ctx, r)
	if err == nil {
		defer resp.Body.Close()
		err = use(resp.Body)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, client.ErrUnreachable), errors.Is(err, access.ErrUnauthenticated):
		return withServerHint(err)
	}
	return err
}

// summary says what was moved since began.
func summary(verb string, t dump.Totals, began time.Time) string {
	parts := []string{count(t.Samples, "sample")}
	if t.Exemplars > 0 {
		parts = append(parts, count(t.Exemplars, "exemplar"))
	}
	if t.Metadata > 0 {
		parts = append(parts, "the metadata of "+count(t.Metadata, "metric"))
	}
	if t.Notes > 0 {
		parts = append(parts, count(t.Notes, "note"))
	}
	return fmt.Sprintf("%s %s in %v", verb, strings.Join(parts, ", "), time.Since(began).Round(time.Millisecond))
}

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// withServerHint is for an error that means that no server let the command in.
func withServerHint(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w\nName the authority that signed the server's certificate with --ca-cert", err)
	}
	if errors.Is(err, access.ErrDenied) {
		return err
	}
	if errors.Is(err, access.ErrUnauthenticated) {
		return fmt.Errorf("%w\nLog in with --user, --token-file or --client-cert", err)
	}
	return fmt.Errorf("%w\nStart Halite with \"halite serve\", or name its address with --addr or HALITE_ADDR", err)
}
