package demo

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"
)

const gib = 1 << 30

// shop is the imagined site whose metrics the demo stores. They are a function of the time.
type shop struct {
	opened time.Time
}

type host struct {
	name   string
	cpus   int
	memory float64 // bytes
	busy   float64 // share of the CPUs, at usual traffic
	disk   float64 // bytes written per second, at usual traffic
}

var hosts = []host{
	{"db-1:9100", 8, 64 * gib, 0.34, 24e6},
	{"web-1:9100", 4, 16 * gib, 0.42, 1.5e6},
	{"web-2:9100", 4, 16 * gib, 0.38, 1.3e6},
	{"worker-1:9100", 2, 8 * gib, 0.22, 6e6},
}

type app struct {
	name    string
	rate    float64 // requests per second, at usual traffic
	latency float64 // the median, in seconds
	fragile float64 // share of the requests that fail at the height of an incident
}

var apps = []app{
	{"cart", 85, 0.018, 0.01},
	{"catalog", 240, 0.009, 0},
	{"checkout", 32, 0.085, 0.12},
	{"search", 130, 0.042, 0.02},
}

var (
	latencyBounds = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, math.Inf(1)}
	// cpuModes share out the time in which a CPU is not idle.
	cpuModes = map[string]float64{"user": 0.7, "system": 0.2, "iowait": 0.07, "softirq": 0.03}
)

func (p shop) report(s *scrapes) {
	for _, h := range hosts {
		p.reportHost(s, h)
	}
	for _, a := range apps {
		reportRequests(s, a)
		reportPods(s, a)
	}
	reportJobs(s)
}

func (p shop) reportHost(s *scrapes, h host) {
	with := func(labels ...string) []string { return append(labels, "job", "node", "instance", h.name) }
	t := s.now
	work := traffic(t) * (1 + 0.2*drift(t, 4*time.Minute, h.name) + 0.5*incident(t))

	s.gauge("up", 1, with()...)
	s.gauge("node_boot_time_seconds", float64(p.opened.Unix()-int64(h.cpus)*200_000), with()...)
	for i := range h.cpus {
		cpu := strconv.Itoa(i)
		busy := min(0.98, h.busy*work*(1+0.2*drift(t, 30*time.Second, h.name+cpu)))
		s.spend("node_cpu_seconds_total", 1-busy, with("cpu", cpu, "mode", "idle")...)
		for mode, share := range cpuModes {
			s.spend("node_cpu_seconds_total", busy*share, with("cpu", cpu, "mode", mode)...)
		}
	}
	load := float64(h.cpus) * h.busy
	s.gauge("node_load1", load*work*(1+0.25*drift(t, time.Minute, h.name)), with()...)
	s.gauge("node_load5", load*work, with()...)
	s.gauge("node_load15", load*traffic(t.Add(-5*time.Minute)), with()...)

	s.gauge("node_memory_MemTotal_bytes", h.memory, with()...)
	s.gauge("node_memory_MemAvailable_bytes", math.Round(h.memory*(0.62-0.15*work)), with()...)
	for mount, size := range map[string]float64{"/": 80 * gib, "/var/lib": 16 * h.memory} {
		labels := with("mountpoint", mount, "fstype", "ext4")
		s.gauge("node_filesystem_size_bytes", size, labels...)
		s.gauge("node_filesystem_avail_bytes", math.Round(size*(0.5+0.3*drift(t, 24*time.Hour, h.name+mount))), labels...)
	}
	writes := h.disk * work * (1 + 0.5*drift(t, time.Minute, h.name+"writes"))
	reads := h.disk * work * (0.5 + 0.4*drift(t, 2*time.Minute, h.name+"reads"))
	s.count("node_disk_written_bytes_total", writes, with("device", "nvme0n1")...)
	s.count("node_disk_read_bytes_total", reads, with("device", "nvme0n1")...)
	s.spend("node_disk_io_time_seconds_total", (reads+writes)/150e6, with("device", "nvme0n1")...)
	s.count("node_network_receive_bytes_total", 4e6*load*work, with("device", "eth0")...)
	s.count("node_network_transmit_bytes_total", 9e6*load*work*(1+0.2*drift(t, time.Minute, h.name+"sent")), with("device", "eth0")...)
}

func reportRequests(s *scrapes, a app) {
	const spread = 0.7 // of the latency's logarithm, which is normally distributed
	with := func(labels ...string) []string { return append(labels, "job", "shop", "service", a.name) }
	t := s.now
	rate := a.rate * traffic(t) * (1 + 0.12*drift(t, 90*time.Second, a.name))
	failing := 0.001 + a.fragile*incident(t)
	s.count("http_requests_total", rate*(0.98-failing), with("code", "200")...)
	s.count("http_requests_total", rate*0.02, with("code", "404")...)
	s.count("http_requests_total", rate*failing, with("code", "500")...)

	median := a.latency * (1 + 0.15*drift(t, 3*time.Minute, a.name+"latency") + 30*a.fragile*incident(t))
	for _, bound := range latencyBounds {
		within := math.Erfc(-math.Log(bound/median)/spread/math.Sqrt2) / 2
		s.count("http_request_duration_seconds_bucket", rate*within, with("le", strconv.FormatFloat(bound, 'g', -1, 64))...)
	}
	s.count("http_request_duration_seconds_count", rate, with()...)
	s.spend("http_request_duration_seconds_sum", rate*median*math.Exp(spread*spread/2), with()...)
}

// reportPods has each pod leak memory, until another with a new name replaces it.
func reportPods(s *scrapes, a app) {
	for replica := range 3 {
		generation, age := cycle(s.now, 40*time.Minute, a.name+strconv.Itoa(replica))
		pod := fmt.Sprintf("%s-%05x", a.name, hash(a.name, generation*3+int64(replica))>>44)
		labels := []string{"job", "pods", "service", a.name, "pod", pod}
		s.gauge("container_memory_working_set_bytes", math.Round(180e6+140e6*age+12e6*drift(s.now, time.Minute, pod)), labels...)
		s.spend("container_cpu_usage_seconds_total", a.rate/400*traffic(s.now), labels...)
	}
}

// reportJobs makes the usual mistake of putting an ID in a label.
func reportJobs(s *scrapes) {
	for _, queue := range []string{"email", "export", "invoice", "thumbnail"} {
		run, progress := cycle(s.now, time.Minute, queue)
		s.gauge("batch_job_progress_ratio", progress, "job", "batch", "queue", queue, "run_id", fmt.Sprintf("%08x", hash(queue, run)>>32))
	}
}

// traffic is the shop's, where 1 is usual.
func traffic(t time.Time) float64 {
	return 1 + 0.3*drift(t, 50*time.Minute, "traffic") + 0.08*drift(t, 7*time.Minute, "bursts")
}

// incident rises from 0 to 1 and falls again, for a few minutes in each 55.
func incident(t time.Time) float64 {
	_, phase := cycle(t, 55*time.Minute, "incident")
	distance := (phase - 0.5) * 25
	return math.Exp(-distance * distance)
}

// drift wanders smoothly between -1 and 1, turning once in each period, in its own way for each name.
func drift(t time.Time, period time.Duration, name string) float64 {
	level := func(n int64) float64 { return float64(hash(name, n))/(1<<63) - 1 }
	n, phase := cycle(t, period, name)
	return level(n) + (level(n+1)-level(n))*phase*phase*(3-2*phase)
}

// cycle returns the number of the period that t is in, and the part of it that has passed.
// Each name's periods start at other times.
func cycle(t time.Time, period time.Duration, name string) (n int64, phase float64) {
	length := period.Milliseconds()
	ms := t.UnixMilli() + int64(hash(name, 0)%uint64(length))
	return ms / length, float64(ms%length) / float64(length)
}

func hash(name string, n int64) uint64 { return xxh3.HashStringSeed(name, uint64(n)) }
