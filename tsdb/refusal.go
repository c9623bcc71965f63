package tsdb

import "fmt"

// Reason is why a sample was refused, in a form fit for a metric label.
type Reason string

// The reasons for which a DB refuses samples.
const (
	ReasonNoMetricName     Reason = "no_metric_name"
	ReasonEmptyLabelName   Reason = "empty_label_name"
	ReasonDuplicateLabel   Reason = "duplicate_label"
	ReasonInvalidUTF8      Reason = "invalid_utf8"
	ReasonTooManyLabels    Reason = "too_many_labels"
	ReasonLabelTooLong     Reason = "label_too_long"
	ReasonInvalidHistogram Reason = "invalid_histogram"
	ReasonInvalidExemplar  Reason = "invalid_exemplar"
	ReasonInvalidMetadata  Reason = "invalid_metadata"
	ReasonInvalidNote      Reason = "invalid_note"
	ReasonInvalidName      Reason = "invalid_name"
	ReasonTooFarAhead      Reason = "too_far_ahead"
	ReasonExpired          Reason = "past_retention"
	ReasonTimeOutOfRange   Reason = "time_out_of_range"
	ReasonSeriesLimit      Reason = "series_limit"
	ReasonMetadataLimit    Reason = "metadata_limit"
)

// Refusal is the error for data that is at fault itself or over a limit, so that
// sending it again soon will not help.
type Refusal struct { //nolint:errname // the doors count and report refusals by this name
	Reason Reason
	Detail string // a sentence for a person
}

func (r *Refusal) Error() string { return r.Detail }

func refuse(reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}
