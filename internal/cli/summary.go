package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/dump"
)

// partialError is the error of an import that met faulty input.
type partialError struct{ faults int64 }

func (e partialError) Error() string {
	return count(e.faults, "problem") + " with the input, listed above"
}

// ExitCode tells this outcome from a failure that left the work undone.
func (partialError) ExitCode() int { return 2 }

// importOutcome is the error of an import that ran to its end.
func importOutcome(faults int64, stored, abandoned bool) error {
	switch {
	case faults == 0:
		return nil
	case !stored:
		return fmt.Errorf("%w; nothing was stored", partialError{faults})
	case abandoned:
		return fmt.Errorf("%w; not every file was read to its end", partialError{faults})
	}
	return fmt.Errorf("%w; everything else was stored", partialError{faults})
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
	return fmt.Sprintf("%s %s in %v", verb, strings.Join(parts, ", "), since(began))
}

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func tableSummary(verb string, rows, cells int64, began time.Time) string {
	return fmt.Sprintf("%s %s, %s in %v", verb, count(rows, "row"), count(cells, "cell"), since(began))
}

func countFiles(t colstore.FileTotal) string {
	return fmt.Sprintf("%s (%s)", count(t.Files, "file"), humanize.IBytes(uint64(t.Bytes)))
}

func since(began time.Time) time.Duration { return time.Since(began).Round(time.Millisecond) }
