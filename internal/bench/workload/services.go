package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

const (
	requestsMetric = "http_requests_total"
	bucketsMetric  = "http_request_duration_seconds_bucket"

	instancesPerService = 10
	serviceInterval     = 15 * time.Second
)

var (
	methods      = []string{"GET", "POST"}
	statusCodes  = []string{"200", "404", "500", "503"}
	statusShares = []float64{0.9, 0.06, 0.03, 0.01}
	bucketBounds = []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, math.Inf(1)}
)

// services is what instrumented web servers expose: request counters and a latency histogram. Each instance is
// scraped at its own offset, now and then a few milliseconds late, and restarts about once a day.
func services(seed uint64, count int, p period) source {
	return p.scraped(serviceInterval, func(sh shard) scraper {
		// Every shard plays every instance, since the buckets of a histogram depend on each other.
		instances := make([]*instance, count*instancesPerService)
		for i := range instances {
			instances[i] = newInstance(seed, i, sh)
		}
		return func(_ int, t int64, emit emitter) {
			for _, in := range instances {
				in.scrape(t, emit)
			}
		}
	})
}

type instance struct {
	rng               *rand.Rand
	offset            int64
	requests, buckets []counter
}

type counter struct {
	series
	owned bool
	mean  float64 // of the events in one interval
	value float64
}

func newInstance(seed uint64, ordinal int, sh shard) *instance {
	rng := instanceStream.random(seed, ordinal)
	in := &instance{rng: rng, offset: rng.Int64N(serviceInterval.Milliseconds())}
	traffic, medianLatency := 100+3000*rng.Float64(), 0.02+0.2*rng.Float64()
	newCounter := func(mean float64, metric string, tags ...string) counter {
		tags = append(tags, "__name__", metric, "job", "web",
			"service", serviceName(ordinal/instancesPerService), "instance", instanceName(ordinal))
		owned := sh.owns(ordinal<<8 + len(in.requests) + len(in.buckets))
		return counter{series: series{labels: labels.FromStrings(tags...)}, owned: owned, mean: mean}
	}
	for _, method := range methods {
		for i, code := range statusCodes {
			mean := traffic * statusShares[i] / float64(len(methods))
			in.requests = append(in.requests, newCounter(mean, requestsMetric, "method", method, "code", code))
		}
	}
	var below float64
	for _, bound := range bucketBounds {
		share := math.Erfc(-math.Log(bound/medianLatency)/math.Sqrt2) / 2 // latencies are log-normal
		le := strconv.FormatFloat(bound, 'g', -1, 64)
		in.buckets = append(in.buckets, newCounter(traffic*(share-below), bucketsMetric, "le", le))
		below = share
	}
	return in
}

func (in *instance) scrape(t int64, emit emitter) {
	t += in.offset
	if in.rng.IntN(10) == 0 {
		t += in.rng.Int64N(8)
	}
	restarted := in.rng.IntN(int(24*time.Hour/serviceInterval)) == 0
	advance := func(c *counter, by float64) {
		if restarted {
			c.value = 0
		}
		c.value += by
		if c.owned {
			emit(&c.series, t, c.value)
		}
	}
	for i := range in.requests {
		advance(&in.requests[i], in.events(in.requests[i].mean))
	}
	var faster float64
	for i := range in.buckets {
		faster += in.events(in.buckets[i].mean)
		advance(&in.buckets[i], faster)
	}
}

// events draws a count that is close to Poisson-distributed.
func (in *instance) events(mean float64) float64 {
	return max(0, math.Round(mean+math.Sqrt(mean)*in.rng.NormFloat64()))
}

func serviceName(service int) string { return "service-" + strconv.Itoa(service) }

func instanceName(ordinal int) string {
	return fmt.Sprintf("10.1.%d.%d:8080", ordinal/250, ordinal%250+1)
}
