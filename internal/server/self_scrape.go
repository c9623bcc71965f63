package server

import (
	"context"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// scrapeSelf stores what /metrics shows, as a Prometheus with the job "halite" would.
func (s *server) scrapeSelf(ctx context.Context, now time.Time) error {
	families, err := s.doors.metrics.Gather()
	if err != nil {
		return err
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families...)
	if err != nil {
		return err
	}
	a := s.db.Appender()
	defer a.Close()
	a.Backfill() // the server's health matters most when it is at its limit
	var labels []tsdb.Label
	for _, sample := range samples {
		sample.Metric[model.JobLabel], sample.Metric[model.InstanceLabel] = "halite", model.LabelValue(s.name())
		labels = labels[:0]
		for name, value := range sample.Metric {
			labels = append(labels, tsdb.Label{Name: []byte(name), Value: []byte(value)})
		}
		key := tsdb.FingerprintOf(tsdb.DoorSelfScrape, []byte(sample.Metric.String()))
		ref := a.Lookup(nil, []tsdb.Fingerprint{key})[0]
		if ref == tsdb.NoRef {
			if ref, err = a.Resolve(key, labels); err != nil {
				return err
			}
		}
		if err := a.Append(ref, now.UnixMilli(), column.FloatNumber(float64(sample.Value))); err != nil {
			return err
		}
	}
	return a.Commit(ctx)
}
