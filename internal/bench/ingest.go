package bench

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/halitedb/halite/internal/bench/load"
	"github.com/halitedb/halite/internal/bench/target"
)

// ingest sends the workload's data and records how the server took it.
func (t *trial) ingest(ctx context.Context) (err error) {
	var importerCPU time.Duration
	var latencies []time.Duration
	slicer := slicer{trial: t, cpu: t.server.Usage().CPU}
	own, begin := target.OwnUsage().CPU, time.Now()
	if importer := t.server.Importer(ctx); t.workload.Import && importer != nil {
		importerCPU, err = t.data.Import(importer)
	} else {
		err = t.data.Send(ctx, t.server.WriteAddrs(), t.workload.Pace, func(ack load.Ack) {
			latencies = append(latencies, ack.Latency)
			if t.workload.Pace > 0 {
				slicer.add(ack)
			}
		})
	}
	wall := time.Since(begin)
	t.record(costSection, "wall time", "s", wall.Seconds())
	t.record(costSection, "wall time per sample", "ns", perSample(wall, t.data.Samples))
	t.record(costSection, "sender CPU per sample", "ns", perSample(target.OwnUsage().CPU-own+importerCPU, t.data.Samples))
	t.recordLatencies("write", latencies)
	return err
}

func (t *trial) recordLatencies(name string, latencies []time.Duration) {
	if len(latencies) > 0 {
		t.record(costSection, name+" p50", "ms", quantile(latencies, 0.5))
		t.record(costSection, name+" p99", "ms", quantile(latencies, 0.99))
		t.record(costSection, name+" max", "ms", quantile(latencies, 1))
	}
}

// sliceCount gives the steady workload a slice for each quarter of an hour.
const sliceCount = 12

// A slicer records the cost of equal parts of a paced load, each named for the data time at which it begins.
type slicer struct {
	trial     *trial
	number    int
	acked     int             // samples, in all slices
	samples   int             // in this slice
	latencies []time.Duration // in this slice
	cpu       time.Duration   // when this slice began
}

func (s *slicer) add(ack load.Ack) {
	t, data := s.trial, s.trial.data
	s.acked, s.samples, s.latencies = s.acked+ack.Samples, s.samples+ack.Samples, append(s.latencies, ack.Latency)
	if s.acked*sliceCount < (s.number+1)*data.Samples {
		return
	}
	begin := time.UnixMilli(data.First + (data.Last-data.First)*int64(s.number)/sliceCount).Round(time.Minute)
	name := "from " + begin.UTC().Format("15:04")
	usage := t.server.Usage()
	t.record("Server CPU per sample, by slice", name, "ns", perSample(usage.CPU-s.cpu, s.samples))
	t.record("Write p99, by slice", name, "ms", quantile(s.latencies, 0.99))
	t.record("Write max, by slice", name, "ms", quantile(s.latencies, 1))
	t.record("Peak RSS so far, by slice", name, "MB", megabytes(usage.PeakRSS))
	s.number, s.samples, s.latencies, s.cpu = s.number+1, 0, s.latencies[:0], usage.CPU
}

// quantile returns, in milliseconds, the least latency that the share q of them do not exceed.
func quantile(latencies []time.Duration, q float64) float64 {
	sorted := slices.Sorted(slices.Values(latencies))
	return milliseconds(sorted[int(math.Ceil(q*float64(len(sorted))))-1])
}
