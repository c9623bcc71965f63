package bench

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/internal/bench/workload"
)

func timed(ms ...int) *repetitions {
	r := &repetitions{uri: strconv.Itoa}
	for _, latency := range ms {
		r.latencies, r.answers = append(r.latencies, time.Duration(latency)*time.Millisecond), append(r.answers, answer{series: 1})
	}
	return r
}

func compared(ours, theirs timings) *Report {
	r := &Report{Workload: "w", Series: 2, Samples: 30, Servers: []string{"Halite", "Peer"}}
	r.compare([]workload.Query{{Name: "a"}, {Name: "b"}, {Name: "twin", Twin: "b"}}, []*result{
		{[]measurement{{costSection, "disk", "MB", 0.5}}, map[phase]timings{onFiles: ours}},
		{[]measurement{{costSection, "disk", "MB", 1234.5}}, map[phase]timings{onFiles: theirs}},
	})
	return r
}

func TestReport(t *testing.T) {
	var text strings.Builder
	// Only the first three repetitions of a were made by both.
	ours := timings{"a": timed(3, 1, 2, 9, 9), "b": timed(4), "twin": timed(5)}
	require.NoError(t, compared(ours, timings{"a": timed(16, 15, 17), "b": timed(2)}).WriteText(&text))
	require.Equal(t, `
== w: 2 series, 30 samples

  Cost      Halite  Peer  ratio
  disk, MB   0.500  1234   2469

  Queries on compacted files  Halite  Peer  ratio
  a, ms                         2.00  16.0   8.00
  b, ms                         4.00  2.00  0.500
  geometric mean, ms            2.83  5.66   2.00
  worst                            -     -  0.500

  Queries on compacted files, by API  PromQL  OpenTSDB  ratio
  twin, ms                              4.00      5.00   1.25

Every sample is held by Halite and Peer.
`, text.String())
}

func TestWrongOrFailedAnswerGetsNoRatio(t *testing.T) {
	wrong := timed(1, 1)
	wrong.answers[1].series = 2
	for problem, a := range map[string]*repetitions{
		"Halite and Peer disagree on a (files): 2 series against 1, for 1": wrong,
		"Halite: a (files): status 500":                                    {err: errors.New("status 500")},
	} {
		r := compared(timings{"a": a, "b": timed(1)}, timings{"a": timed(9, 9), "b": timed(9)})
		require.Equal(t, []string{problem}, r.Problems)
		for _, row := range r.section(onFiles.title(), nil).Rows {
			require.Equal(t, row.Name == "b", len(row.Ratios) > 0, row.Name)
		}
	}
}
