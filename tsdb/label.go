package tsdb

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/halitedb/halite/tsdb/internal/index"
)

// Limits on the labels of one series, the metric name included. A series that
// passes one is refused, since cutting it short could merge it with another.
const (
	MaxLabels          = 256
	MaxLabelNameBytes  = 1 << 10
	MaxLabelValueBytes = 16 << 10
	MaxLabelSetBytes   = 64 << 10 // all names and values together
)

const metricLabel = "__name__"

// Label is a name and a value, both UTF-8. The label __name__ names the metric.
type Label struct{ Name, Value []byte }

func compareNames(a, b Label) int { return bytes.Compare(a.Name, b.Name) }

// appendLabelSet validates labels and adds their canonical form to dst. It
// reorders and overwrites labels.
func appendLabelSet(dst index.LabelSet, labels []Label) (index.LabelSet, error) {
	labels = slices.DeleteFunc(labels, func(l Label) bool { return len(l.Value) == 0 && len(l.Name) > 0 })
	if len(labels) > MaxLabels {
		return nil, refuse(ReasonTooManyLabels, "the series has %d labels, and the limit is %d", len(labels), MaxLabels)
	}
	if !slices.IsSortedFunc(labels, compareNames) {
		slices.SortFunc(labels, compareNames)
	}
	named, size := false, 0
	for i, l := range labels {
		if err := l.validate(); err != nil {
			return nil, err
		}
		if i > 0 && bytes.Equal(l.Name, labels[i-1].Name) {
			return nil, refuse(ReasonDuplicateLabel, "duplicate label %.64q", l.Name)
		}
		named = named || string(l.Name) == metricLabel
		size += len(l.Name) + len(l.Value)
	}
	if !named {
		return nil, refuse(ReasonNoMetricName, "the series has no metric name (label %s)", metricLabel)
	}
	if size > MaxLabelSetBytes {
		return nil, refuse(ReasonLabelTooLong, "the labels take %d bytes together, and the limit is %d", size, MaxLabelSetBytes)
	}
	for _, l := range labels {
		dst = dst.Append(l.Name, l.Value)
	}
	return dst, nil
}

func (l Label) validate() error {
	switch {
	case len(l.Name) == 0:
		return refuse(ReasonEmptyLabelName, "the label with the value %.64q has an empty name", l.Value)
	case len(l.Name) > MaxLabelNameBytes:
		return refuse(ReasonLabelTooLong, "the label name that begins %.64q has %d bytes, and the limit is %d", l.Name, len(l.Name), MaxLabelNameBytes)
	case len(l.Value) > MaxLabelValueBytes:
		return refuse(ReasonLabelTooLong, "the value of label %.64q has %d bytes, and the limit is %d", l.Name, len(l.Value), MaxLabelValueBytes)
	case !utf8.Valid(l.Name):
		return refuse(ReasonInvalidUTF8, "the label name %.64q is not valid UTF-8", l.Name)
	case !utf8.Valid(l.Value):
		return refuse(ReasonInvalidUTF8, "the value %.64q of label %.64q is not valid UTF-8", l.Value, l.Name)
	}
	return nil
}
