package workload

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A suite knows enough of a dataset to ask questions that have answers.
type suite struct {
	seed                  uint64
	hosts, services, pods int
	end                   time.Time
}

func (s suite) dashboards() []Query {
	const hour, minute = time.Hour, time.Minute
	return []Query{
		{Name: "single-groupby-1-1-1", build: s.maxOver(1, 1, hour, minute)},
		{Name: "single-groupby-1-1-12", build: s.maxOver(1, 1, 12*hour, minute)},
		{Name: "single-groupby-1-8-1", build: s.maxOver(1, 8, hour, minute)},
		{Name: "single-groupby-5-1-1", build: s.maxOver(5, 1, hour, minute)},
		{Name: "single-groupby-5-8-1", build: s.maxOver(5, 8, hour, minute)},
		{Name: "cpu-max-all-1", build: s.maxOver(10, 1, 8*hour, hour)},
		{Name: "cpu-max-all-8", build: s.maxOver(10, 8, 8*hour, hour)},
		{Name: "double-groupby-1", build: s.meanByHost(1, 11*hour, hour)},
		{Name: "double-groupby-5", build: s.meanByHost(5, 11*hour, hour)},
		{Name: "sum-of-gauges", build: s.panel(hour, 15*time.Second, `sum by (region) ($cpu)`)},
		{Name: "mean-by-region", build: s.panel(hour, minute, `avg by (region) (avg_over_time($cpu[1m]))`)},
		{Name: "sum-of-rates-1h", Likeness: Rates, build: s.panel(hour, minute,
			`sum by (service) (rate(http_requests_total[1m]))`)},
		{Name: "sum-of-rates-5h", Likeness: Rates, build: s.panel(5*hour, minute,
			`sum by (service, code) (rate(http_requests_total[5m]))`)},
		{Name: "ratio-of-sums", Likeness: Rates, build: s.panel(hour, 30*time.Second,
			`sum by (service) (rate(http_requests_total{code=~"5.."}[5m])) / sum by (service) (rate(http_requests_total[5m]))`)},
		{Name: "topk", Likeness: RankedRates, build: s.panel(hour, minute,
			`topk(5, sum by (instance) (rate(http_requests_total[5m])))`)},
		{Name: "quantile-over-time", build: s.panel(3*hour, 5*minute, `quantile_over_time(0.95, $cpu{region="$region"}[10m])`)},
		{Name: "histogram-quantile-1", Likeness: Rates, build: s.panel(hour, 30*time.Second,
			`histogram_quantile(0.99, sum by (le) (rate(http_request_duration_seconds_bucket{service="$service"}[5m])))`)},
		{Name: "histogram-quantile-all", Likeness: Rates, build: s.panel(hour, minute,
			`histogram_quantile(0.9, sum by (service, le) (rate(http_request_duration_seconds_bucket[5m])))`)},
		{Name: "raw-panel-100", build: s.rawPanel(hour, 15*time.Second)},
		{Name: "last-point-1000", build: s.lastPoint(2)},
		{Name: "regex-matcher", build: s.panel(hour, minute, `avg by (datacenter) ($cpu{hostname=~"host_.*$digit"})`)},
		{Name: "negative-matchers", build: s.panel(hour, minute,
			`max by (team) ($cpu{region!="$otherRegion", hostname!~"host_.+$digit"})`)},
		{Name: "no-metric-name", build: s.panel(hour, minute, `{hostname="$host"}`)},
		{Name: "subquery", Likeness: Rates, build: s.panel(3*hour, 5*minute,
			`max_over_time(sum by (instance) (rate(http_requests_total{service="$service"}[5m]))[30m:1m])`)},
		{Name: "series-of-pod", build: s.series(`{pod="$pod"}`)},
		{Name: "series-of-metric", build: s.series(`$podMetric`)},
		{Name: "label-values-all", build: s.labelValues("pod", "")},
		{Name: "label-values-matched", build: s.labelValues("pod", `$podMetric{namespace="$namespace"}`)},
		{Name: "metric-names", build: s.labelValues("__name__", "")},

		{Name: "opentsdb-one-host", Twin: "single-groupby-1-1-1", build: s.openTSDB(hour, `max:1m-max:$cpu{}{hostname=$host}`)},
		{Name: "opentsdb-by-region", Twin: "mean-by-region", build: s.openTSDB(hour, `avg:1m-avg:$cpu{region=*}`)},
		{Name: "opentsdb-by-host", Twin: "double-groupby-1", build: s.openTSDB(12*hour, `avg:1h-avg:$cpu{hostname=*}`)},
		{Name: "opentsdb-rates", Twin: "sum-of-rates-1h", build: s.openTSDB(hour,
			`sum:1m-last:rate{dropcounter}:http_requests_total{service=*}`)},
	}
}

func (s suite) longRange() []Query {
	const hour = time.Hour
	return []Query{
		{Name: "one-series-1d", build: s.maxOver(1, 1, day, 10*time.Minute)},
		{Name: "one-series-88d", build: s.maxOver(1, 1, 88*day, 6*hour)},
		{Name: "cpu-max-all-8-30d", build: s.maxOver(10, 8, 30*day, day)},
		{Name: "double-groupby-1-7d", build: s.meanByHost(1, 7*day, 6*hour)},
		{Name: "mean-by-region-88d", build: s.panel(88*day, day, `avg by (region) (avg_over_time($cpu[1d]))`)},
		{Name: "sum-of-gauges-30d", build: s.panel(30*day, hour, `sum by (region) ($cpu)`)},
		{Name: "quantile-over-time-88d", build: s.panel(88*day, day, `quantile_over_time(0.95, $cpu{region="$region"}[1d])`)},
		{Name: "raw-panel-100-1d", build: s.rawPanel(day, 5*time.Minute)},
		{Name: "last-point-1000", build: s.lastPoint(10)},
	}
}

type builder = func(*rand.Rand) string

// recent returns a period that ends in the last half hour of the data. It ends between two scrapes of a gauge, where
// it does not matter whether a server's windows include their left edge.
func (s suite) recent(rng *rand.Rand, length time.Duration) period {
	back := 10*rng.IntN(180) + 1 + rng.IntN(9)
	return period{s.end.Add(-time.Duration(back) * time.Second), length}
}

// fill replaces the variables of a template, as a dashboard does. The matchers that result select at least one host.
func (s suite) fill(rng *rand.Rand, template string) string {
	host, pod := rng.IntN(s.hosts), rng.IntN(max(s.pods, 1))
	otherRegion := pick(rng, regions...)
	for otherRegion == hostTags(s.seed, 0).Get("region") {
		otherRegion = pick(rng, regions...)
	}
	return strings.NewReplacer(
		"$cpu", pick(rng, cpuMetrics...),
		"$host", hostname(host),
		"$digit", fmt.Sprint(host%10),
		"$region", hostTags(s.seed, host).Get("region"),
		"$otherRegion", otherRegion,
		"$service", serviceName(rng.IntN(max(s.services, 1))),
		"$podMetric", podMetric(rng.IntN(podMetrics)),
		"$pod", podName(pod),
		"$namespace", namespaceName(pod/podsPerNamespace),
	).Replace(template)
}

func (s suite) panel(length, step time.Duration, template string) builder {
	return func(rng *rand.Rand) string { return rangeQuery(s.recent(rng, length), step, s.fill(rng, template)) }
}

func (s suite) openTSDB(length time.Duration, template string) builder {
	return func(rng *rand.Rand) string { return openTSDBQuery(s.recent(rng, length), s.fill(rng, template)) }
}

func (s suite) series(template string) builder {
	return func(rng *rand.Rand) string { return seriesQuery(s.lastHour(rng), s.fill(rng, template)) }
}

func (s suite) labelValues(label, template string) builder {
	return func(rng *rand.Rand) string { return labelValuesQuery(s.lastHour(rng), label, s.fill(rng, template)) }
}

// lastHour returns a period in which every series has a sample.
func (s suite) lastHour(rng *rand.Rand) period {
	return period{s.end.Add(-time.Duration(rng.IntN(50)) * time.Second), time.Hour}
}

// maxOver is TSBS's single-groupby and cpu-max-all: for each metric, the highest value on some hosts in each step.
func (s suite) maxOver(metrics, hosts int, length, step time.Duration) builder {
	return func(rng *rand.Rand) string {
		expr := fmt.Sprintf(`max(max_over_time($cpu{%s}[%.0fs]))`, s.someHosts(rng, hosts), step.Seconds())
		return rangeQuery(s.recent(rng, length), step, forMetrics(rng, metrics, expr))
	}
}

// meanByHost is TSBS's double-groupby: for each metric and host, the mean in each step.
func (s suite) meanByHost(metrics int, length, step time.Duration) builder {
	return func(rng *rand.Rand) string {
		expr := fmt.Sprintf(`avg by (hostname) (avg_over_time($cpu[%.0fs]))`, step.Seconds())
		return rangeQuery(s.recent(rng, length), step, forMetrics(rng, metrics, expr))
	}
}

func (s suite) rawPanel(length, step time.Duration) builder {
	return func(rng *rand.Rand) string {
		return rangeQuery(s.recent(rng, length), step, fmt.Sprintf(`%s{%s}`, pick(rng, cpuMetrics...), s.someHosts(rng, 100)))
	}
}

func (s suite) lastPoint(metrics int) builder {
	return func(rng *rand.Rand) string {
		selector := fmt.Sprintf(`{__name__=~"%s"}`, strings.Join(someMetrics(rng, metrics), "|"))
		return instantQuery(s.recent(rng, 0).end, selector)
	}
}

// someHosts returns a matcher for n hosts, or for all if there are fewer.
func (s suite) someHosts(rng *rand.Rand, n int) string {
	if n == 1 {
		return fmt.Sprintf(`hostname="%s"`, hostname(rng.IntN(s.hosts)))
	}
	return fmt.Sprintf(`hostname=~"%s"`, strings.Join(draw(rng, n, s.hosts, hostname), "|"))
}

func someMetrics(rng *rand.Rand, n int) []string {
	return draw(rng, n, len(cpuMetrics), func(i int) string { return cpuMetrics[i] })
}

// draw names n different numbers below limit, or all if there are fewer.
func draw(rng *rand.Rand, n, limit int, name func(int) string) []string {
	var names []string
	for _, i := range rng.Perm(limit)[:min(n, limit)] {
		names = append(names, name(i))
	}
	return names
}

// forMetrics asks expr of n metrics in one request. TSBS groups by __name__ instead, which is an error in PromQL,
// where a range function drops the name.
func forMetrics(rng *rand.Rand, n int, expr string) string {
	terms := someMetrics(rng, n)
	for i, metric := range terms {
		terms[i] = strings.ReplaceAll(expr, "$cpu", metric)
		if n > 1 {
			terms[i] = fmt.Sprintf(`label_replace(%s, "metric", "%s", "", "")`, terms[i], metric)
		}
	}
	return strings.Join(terms, " or ")
}
