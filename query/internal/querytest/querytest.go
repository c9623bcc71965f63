// Package querytest fills databases for the tests of the ways out.
package querytest

import (
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
)

// Write calls add to append to the series that selector spells, and commits.
func Write(t testing.TB, db *tsdb.DB, selector string, add func(*tsdb.Appender, tsdb.Ref)) {
	t.Helper()
	set, err := promkit.Parser.ParseMetric(selector)
	require.NoError(t, err)
	var pairs []tsdb.Label
	set.Range(func(l labels.Label) { pairs = append(pairs, tsdb.Label{Name: []byte(l.Name), Value: []byte(l.Value)}) })
	app := db.Appender()
	defer app.Close()
	ref, err := app.Resolve(tsdb.FingerprintOf(tsdb.DoorImport, []byte(selector)), pairs)
	require.NoError(t, err)
	add(app, ref)
	require.NoError(t, app.Commit(t.Context()))
}

// Load stores series in the notation of Prometheus's test scripts, such as
// `up{job="a"} 1 _ 0+1x5 stale {{count:1}}`, with a step between values.
func Load(t testing.TB, db *tsdb.DB, start, step time.Duration, series ...string) {
	t.Helper()
	for _, text := range series {
		set, values, err := promkit.Parser.ParseSeriesDesc(text)
		require.NoError(t, err)
		Write(t, db, set.String(), func(app *tsdb.Appender, ref tsdb.Ref) {
			for i, v := range values {
				switch at := (start + time.Duration(i)*step).Milliseconds(); {
				case v.Histogram != nil:
					require.NoError(t, app.AppendHistogram(ref, at, tsdb.Histogram{Float: v.Histogram}))
				case !v.Omitted:
					require.NoError(t, app.Append(ref, at, column.FloatNumber(v.Value)))
				}
			}
		})
	}
}
