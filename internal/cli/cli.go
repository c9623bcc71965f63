// Package cli does the work of the commands that talk to a running server:
// backup, cluster, export, import, query, shell, table and user; and of restore.
//
// Invariants:
//   - Data goes to standard output, and all else to standard error.
//   - A command returns nil only if it did all that was asked.
//   - Memory does not grow with the size of an export or an import.
package cli

import (
	"fmt"
	"io"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/colstore/column"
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
