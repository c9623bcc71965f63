package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/cli/internal/history"
	"github.com/halitedb/halite/internal/progress"
	"github.com/halitedb/halite/tsdb/dump"
)

// RemoteRead copies the selection from the Prometheus at source, without the
// labels named in drop.
func RemoteRead(ctx context.Context, env Env, source string, s Selection, drop []string) error {
	span, selectors, err := s.parse()
	if err != nil {
		return err
	}
	return runImport(ctx, env, func(up *uploader) error {
		c, err := client.New(source, up.status.Say)
		if err != nil {
			return fmt.Errorf("--remote-read: %w", err)
		}
		if strings.Trim(c.URL.Path, "/") == "" {
			c.URL.Path = "/api/v1/read"
		}
		var from origin
		out := up.writer(ctx, &from)
		up.status.Begin("looking for the first sample", 0)
		bar := timeBar{status: up.status, end: s.End.or(now().UnixMilli())}
		return history.Copy(ctx, c, span, selectors, bar.reach, func(series labels.Labels, samples *dump.Samples) error {
			if len(drop) > 0 {
				series = labels.NewBuilder(series).Del(drop...).Labels()
			}
			from.Source = series.String()
			out.Samples(series, samples)
			return out.Err()
		})
	})
}

// timeBar shows how far a copy has come from its first sample.
type timeBar struct {
	status  *progress.Status
	at, end int64
	shown   bool
}

func (b *timeBar) reach(slice column.Span) {
	if !b.shown {
		b.at, b.shown = slice.From, true
		b.status.Begin("copying from "+Time{millis: b.at}.String()[:len("2006-01-02")], min(b.end, now().UnixMilli())-b.at)
	}
	b.status.Advance(slice.From - b.at)
	b.at = slice.From
}
