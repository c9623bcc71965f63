package workload

import (
	"fmt"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

const (
	podMetrics       = 100
	podsPerNamespace = 100
	podsPerNode      = 25
)

// pods fills the index: a hundred metrics for each pod, scraped once, a minute before the end.
func pods(seed uint64, count int, end time.Time) source {
	return period{end, time.Minute}.scraped(time.Minute, func(sh shard) scraper {
		return func(_ int, t int64, emit emitter) {
			for pod := range count {
				rng := podStream.random(seed, pod)
				tags := labels.NewBuilder(labels.FromStrings(
					"job", "kubelet",
					"namespace", namespaceName(pod/podsPerNamespace),
					"pod", podName(pod),
					"node", "node-"+strconv.Itoa(rng.IntN(count/podsPerNode+1)),
					"container", pick(rng, "app", "proxy", "worker", "cache"),
				))
				for metric := range podMetrics {
					if value := float64(rng.IntN(1 << 20)); sh.owns(pod*podMetrics + metric) {
						s := named(tags, podMetric(metric))
						emit(&s, t, value)
					}
				}
			}
		}
	})
}

func podMetric(metric int) string { return "container_stat_" + strconv.Itoa(metric) }

func podName(pod int) string { return fmt.Sprintf("app-%d-%08x", pod/10, uint32(pod)*2654435761) }

func namespaceName(namespace int) string { return "team-" + strconv.Itoa(namespace) }
