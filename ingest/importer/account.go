package importer

import (
	"fmt"

	"github.com/halitedb/halite/ingest"
)

// An account keeps what became of the lines of one request.
type account struct {
	report Report
	tally  ingest.Tally

	line    []byte
	number  int
	refused int   // how much of the line
	cause   error // of its first refusal
}

// check counts n refusals if there is an error, and returns how many were stored.
func (a *account) check(err error, n int) int64 {
	if err == nil {
		return int64(n)
	}
	if a.refused += n; a.cause == nil {
		a.cause = err
	}
	a.tally.Add(err, n, func() []byte { return a.line })
	return 0
}

func (a *account) finishLine() {
	if a.cause == nil {
		return
	}
	if a.report.BadLines++; len(a.report.Errors) < MaxListed {
		cause := ingest.Excerpt([]byte(a.cause.Error()))
		if a.refused > 1 {
			cause = fmt.Sprintf("%s (%d values refused)", cause, a.refused)
		}
		a.report.Errors = append(a.report.Errors, LineError{a.number, cause})
	}
	a.refused, a.cause = 0, nil
}
