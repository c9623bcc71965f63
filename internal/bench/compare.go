package bench

import (
	"math"
	"slices"

	"github.com/halitedb/halite/internal/bench/workload"
)

// compare fills the report from the results of its servers.
func (r *Report) compare(queries []workload.Query, results []*result) {
	r.section(costSection, r.Servers) // comes first
	for i, res := range results {
		for _, m := range res.figures {
			r.section(m.section, r.Servers).set(m.name, m.unit, r.Servers[i], m.value)
		}
	}
	for p := range phaseCount {
		all := make([]timings, len(results))
		for i, res := range results {
			all[i] = res.phases[p]
		}
		if !slices.ContainsFunc(all, func(t timings) bool { return t != nil }) {
			continue
		}
		s := r.section(p.title(), r.Servers)
		for _, q := range queries {
			if q.Twin == "" {
				r.compareQuery(s, p, q, all)
			} else {
				r.compareTwins(p, q, all[0])
			}
		}
		s.summarize()
	}
}

// compareQuery enters the medians of the repetitions that all servers made.
func (r *Report) compareQuery(s *Section, p phase, q workload.Query, all []timings) {
	runs, common := make([]*repetitions, len(all)), math.MaxInt
	for i, t := range all {
		if runs[i] = r.succeeded(r.Servers[i], p, q.Name, t); runs[i] != nil {
			common = min(common, len(runs[i].latencies))
		}
	}
	row := s.row(q.Name, "ms")
	for i, run := range runs {
		if run == nil {
			continue
		}
		s.set(q.Name, "ms", r.Servers[i], quantile(run.latencies[:common], 0.5))
		if i == 0 || runs[0] == nil {
			continue
		}
		for n := range common {
			if err := runs[0].answers[n].differs(run.answers[n], q.Likeness); err != nil {
				r.problem("%s and %s disagree on %s (%s): %v, for %s", r.Servers[0], r.Servers[i], q.Name, p, err, run.uri(n))
				delete(row.Ratios, r.Servers[i])
				break
			}
		}
	}
}

// compareTwins sets an OpenTSDB request beside its PromQL twin on the same server.
func (r *Report) compareTwins(p phase, q workload.Query, t timings) {
	run, twin := r.succeeded(r.Servers[0], p, q.Name, t), t[q.Twin]
	if run == nil || twin.err != nil {
		return
	}
	// The two align their steps differently, so a series may have a point more or less at each end.
	got, want := run.answers[0], twin.answers[0]
	if got.series != want.series || max(got.points-want.points, want.points-got.points) > 2*want.series {
		r.problem("%s: %s (%s) has %d series and %d points, but %s has %d and %d, for %s",
			r.Servers[0], q.Name, p, got.series, got.points, q.Twin, want.series, want.points, run.uri(0))
		return
	}
	s := r.section(p.title()+", by API", []string{"PromQL", "OpenTSDB"})
	s.set(q.Name, "ms", "PromQL", quantile(twin.latencies, 0.5))
	s.set(q.Name, "ms", "OpenTSDB", quantile(run.latencies, 0.5))
}

// succeeded returns the repetitions of a query, or nil if it failed or was not asked.
func (r *Report) succeeded(server string, p phase, query string, t timings) *repetitions {
	run := t[query]
	if run != nil && run.err != nil {
		r.problem("%s: %s (%s): %v", server, query, p, run.err)
		return nil
	}
	return run
}

// summarize adds the geometric mean and the worst ratio, for each column that no query is missing from.
func (s *Section) summarize() {
	queries := s.Rows
	mean := s.row("geometric mean", "ms")
	for _, column := range s.Columns {
		if values := complete(queries, column, func(r *Row) map[string]float64 { return r.Values }); values != nil {
			mean.Values[column] = geometricMean(values)
		}
		if ratios := complete(queries, column, func(r *Row) map[string]float64 { return r.Ratios }); ratios != nil {
			mean.Ratios[column] = geometricMean(ratios)
			s.row("worst", "").Ratios[column] = slices.Min(ratios)
		}
	}
}

// complete returns a column's figure from every row, or nil if a row has none.
func complete(rows []*Row, column string, figures func(*Row) map[string]float64) []float64 {
	var all []float64
	for _, row := range rows {
		figure, ok := figures(row)[column]
		if !ok {
			return nil
		}
		all = append(all, figure)
	}
	return all
}

func geometricMean(values []float64) float64 {
	var logs float64
	for _, v := range values {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(values)))
}
