package ingest

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/tsdb"
)

// Reasons for refusing a whole request or line.
const (
	ReasonMalformed tsdb.Reason = "malformed"
	ReasonTooLarge  tsdb.Reason = "too_large"
	ReasonMediaType tsdb.Reason = "unsupported_media_type"
)

// Refuse returns a *tsdb.Refusal with a formatted detail.
func Refuse(reason tsdb.Reason, format string, args ...any) error {
	return &tsdb.Refusal{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// RefusalOf returns the refusal in err. Any other error, such as a decoder's,
// is taken to describe input that is malformed, or too large for [httpkit.Body].
func RefusalOf(err error) *tsdb.Refusal {
	if refusal, ok := errors.AsType[*tsdb.Refusal](err); ok {
		return refusal
	}
	if errors.Is(err, httpkit.ErrTooLarge) {
		return &tsdb.Refusal{Reason: ReasonTooLarge, Detail: err.Error()}
	}
	return &tsdb.Refusal{Reason: ReasonMalformed, Detail: err.Error()}
}

// A Cause sums up refusals that share a reason. Detail and Example describe
// the first of them.
type Cause struct {
	Reason  tsdb.Reason
	Count   int
	Detail  string
	Example string
}

// A Tally sums up the refusals of one request or batch by reason, so its size
// does not depend on their number. The zero value is empty.
type Tally []Cause

// Add counts n refusals for err. It calls example, which may be nil, only for
// the first refusal with each reason.
func (t *Tally) Add(err error, n int, example func() []byte) {
	refusal := RefusalOf(err)
	for i := range *t {
		if cause := &(*t)[i]; cause.Reason == refusal.Reason {
			cause.Count += n
			return
		}
	}
	cause := Cause{Reason: refusal.Reason, Count: n, Detail: refusal.Detail}
	if example != nil {
		cause.Example = Excerpt(example())
	}
	*t = append(*t, cause)
}

// Count returns the number of refusals.
func (t *Tally) Count() (n int) {
	for _, cause := range *t {
		n += cause.Count
	}
	return n
}

// Explain returns a line for each cause, for a person to read.
func (t *Tally) Explain() string {
	lines := make([]string, len(*t))
	for i, cause := range *t {
		lines[i] = fmt.Sprintf("%d refused (%s): %s; for example %s", cause.Count, cause.Reason, cause.Detail, cause.Example)
	}
	return strings.Join(lines, "\n")
}

// Excerpt makes a client's text fit to quote in a message: short, valid UTF-8,
// and unable to break a line or steer a terminal.
func Excerpt(text []byte) string {
	const limit = 256
	if len(text) > limit {
		text = append(text[:limit:limit], "..."...)
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, string(text))
}
