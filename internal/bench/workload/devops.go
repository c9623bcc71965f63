package workload

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

var cpuMetrics = []string{
	"cpu_usage_user", "cpu_usage_system", "cpu_usage_idle", "cpu_usage_nice", "cpu_usage_iowait",
	"cpu_usage_irq", "cpu_usage_softirq", "cpu_usage_steal", "cpu_usage_guest", "cpu_usage_guest_nice",
}

var regions = []string{
	"us-east-1", "us-west-1", "us-west-2", "eu-west-1", "eu-central-1",
	"ap-southeast-1", "ap-southeast-2", "ap-northeast-1", "sa-east-1",
}

// devops has the shape of TSBS's cpu-only data: ten gauges a host, with ten tags. A gauge walks in steps drawn from
// N(0,1), is clamped to 0..100, and is reported without its fraction.
func devops(seed uint64, hosts int, p period, interval time.Duration) source {
	type gauge struct {
		series
		rng   *rand.Rand
		level float64
	}
	return p.scraped(interval, func(sh shard) scraper {
		var gauges []gauge
		for host := range hosts {
			tags := labels.NewBuilder(hostTags(seed, host))
			for i, metric := range cpuMetrics {
				if ordinal := host*len(cpuMetrics) + i; sh.owns(ordinal) {
					rng := gaugeStream.random(seed, ordinal)
					gauges = append(gauges, gauge{named(tags, metric), rng, 100 * rng.Float64()})
				}
			}
		}
		return func(_ int, t int64, emit emitter) {
			for i := range gauges {
				g := &gauges[i]
				g.level = min(max(g.level+g.rng.NormFloat64(), 0), 100)
				emit(&g.series, t, math.Trunc(g.level))
			}
		}
	})
}

func hostTags(seed uint64, host int) labels.Labels {
	rng := hostStream.random(seed, host)
	region := pick(rng, regions...)
	return labels.FromStrings(
		"hostname", hostname(host),
		"region", region,
		"datacenter", region+pick(rng, "a", "b", "c"),
		"rack", strconv.Itoa(rng.IntN(100)),
		"os", pick(rng, "Ubuntu16.10", "Ubuntu16.04LTS", "Ubuntu15.10"),
		"arch", pick(rng, "x64", "x86"),
		"team", pick(rng, "SF", "NYC", "LON", "CHI"),
		"service", strconv.Itoa(rng.IntN(20)),
		"service_version", strconv.Itoa(rng.IntN(2)),
		"service_environment", pick(rng, "production", "staging", "test"),
	)
}

func hostname(host int) string { return "host_" + strconv.Itoa(host) }

func named(tags *labels.Builder, metric string) series {
	return series{labels: tags.Set("__name__", metric).Labels()}
}
