package promengine

import (
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/schema"

	"github.com/halitedb/halite/query/executor"
)

// nameLabels go wherever PromQL drops or ignores the metric name.
var nameLabels = []string{model.MetricNameLabel, model.MetricTypeLabel, model.MetricUnitLabel}

// dropName makes v the result of an operation that drops the metric name.
func (ev *evaluation) dropName(v *vector) error {
	v.dropsName = true
	if ev.keepsNames {
		return nil
	}
	return v.stripNames()
}

// stripNames removes the metric names. It declines if two series would become
// one, which the engine allows or not depending on their times.
func (v *vector) stripNames() error {
	if len(v.labels) == 0 {
		return nil
	}
	stripped := make([]labels.Labels, len(v.labels))
	name, oneName := schema.NewMetadataFromLabels(v.labels[0]), true
	for i, ls := range v.labels {
		stripped[i] = ls.DropReserved(schema.IsMetadataLabel)
		oneName = oneName && schema.NewMetadataFromLabels(ls) == name
	}
	if !oneName && mayRepeat(stripped) {
		return errDeclined
	}
	v.labels = stripped
	return nil
}

// mayRepeat reports whether two label sets have the same hash.
func mayRepeat(sets []labels.Labels) bool {
	seen := make(map[uint64]struct{}, len(sets))
	for _, ls := range sets {
		seen[ls.Hash()] = struct{}{}
	}
	return len(seen) < len(sets)
}

// projection is the labels that a by, without, on or ignoring clause picks.
type projection struct {
	names []string // sorted
	keep  bool     // the names, or else all others
}

func newProjection(keep bool, names []string) projection {
	names = slices.Clone(names)
	if !keep {
		names = append(names, nameLabels...)
	}
	slices.Sort(names)
	return projection{names: names, keep: keep}
}

// key returns bytes that are equal for equal projections. It overwrites buf.
func (p projection) key(buf []byte, ls labels.Labels) []byte {
	if p.keep {
		return ls.BytesWithLabels(buf, p.names...)
	}
	return ls.BytesWithoutLabels(buf, p.names...)
}

func (p projection) apply(b *labels.Builder, ls labels.Labels) labels.Labels {
	b.Reset(ls)
	if p.keep {
		return b.Keep(p.names...).Labels()
	}
	return b.Del(p.names...).Labels()
}

func (p projection) group(sets []labels.Labels) *executor.Groups {
	return executor.GroupBy(len(sets), func(buf []byte, i int) []byte { return p.key(buf, sets[i]) })
}
