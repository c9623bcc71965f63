package workload

import (
	"fmt"
	"math"
	"time"
)

const day = 24 * time.Hour

// Options choose the data of a workload.
type Options struct {
	Seed uint64
	// Scale multiplies the number of series. It is above zero.
	Scale float64
	// Day is the UTC day on which the data ends.
	Day time.Time
	// Capture is the path of the recorded scrapes that real, fleet and churn play.
	Capture string
}

// A Workload is data to send and questions to ask about it.
type Workload struct {
	Name     string
	Protocol Protocol
	// Import has a server that comes with a command for it read the Telnet lines from files.
	Import bool
	Data   Dataset
	// Pace, unless zero, is the time over which Data is spread. Otherwise it goes as fast as the server takes it.
	Pace time.Duration
	// Queries run on compacted files. If there is Live data they also run before and while it is sent.
	Queries []Query
	// Live holds later samples of the series in Data.
	Live Dataset
}

var catalog = []struct {
	name  string
	build func(Options) (Workload, error)
}{
	{"devops", cpuOnly(RemoteWrite, 1000, 12*time.Hour)},
	{"fleet", captured(func(o Options, c *capture) source {
		return fleet{machines: o.scaled(400), scrapes: 30}.of(c, o.Seed, o.end())
	})},
	{"real", captured(func(o Options, c *capture) source { return c.verbatim(o.Scale, o.end()) })},
	{"telnet", cpuOnly(Telnet, 2000, time.Hour)},
	{"put", cpuOnly(Put, 1000, time.Hour)},
	{"import", imported},
	{"churn", captured(func(o Options, c *capture) source {
		return fleet{machines: 10 * o.scaled(4), scrapes: 60, lifetime: 10}.of(c, o.Seed, o.end())
	})},
	{"sparse", sparse},
	{"steady", steady},
	{"queries", dashboards},
}

// Names lists the workloads.
func Names() []string {
	var names []string
	for _, entry := range catalog {
		names = append(names, entry.name)
	}
	return names
}

// New returns the named workload.
func New(name string, o Options) (Workload, error) {
	for _, entry := range catalog {
		if entry.name == name {
			w, err := entry.build(o)
			w.Name = name
			return w, err
		}
	}
	return Workload{}, fmt.Errorf("no workload %q", name)
}

func (o Options) scaled(n int) int { return max(1, int(math.Round(float64(n)*o.Scale))) }

// end is a fixed hour of the day, since where days begin changes what servers store. It leaves room for live data.
func (o Options) end() time.Time { return o.Day.Truncate(day).Add(18 * time.Hour) }

func cpuOnly(p Protocol, hosts int, length time.Duration) func(Options) (Workload, error) {
	return func(o Options) (Workload, error) {
		data := devops(o.Seed, o.scaled(hosts), period{o.end(), length}, 10*time.Second)
		return Workload{Protocol: p, Data: Dataset{data}}, nil
	}
}

func imported(o Options) (Workload, error) {
	w, err := cpuOnly(Telnet, 2000, time.Hour)(o)
	w.Import = true
	return w, err
}

func captured(play func(Options, *capture) source) func(Options) (Workload, error) {
	return func(o Options) (Workload, error) {
		c, err := readCapture(o.Capture)
		if err != nil {
			return Workload{}, err
		}
		return Workload{Data: Dataset{play(o, c)}}, nil
	}
}

func sparse(o Options) (Workload, error) {
	s := suite{seed: o.Seed, hosts: o.scaled(100), end: o.end()}
	data := devops(o.Seed, s.hosts, period{s.end, 90 * day}, 5*time.Minute)
	return Workload{Data: Dataset{data}, Queries: s.longRange()}, nil
}

// steady runs from 22:30 to 01:30, so it crosses three hours and a day, at 750,000 samples a second.
func steady(o Options) (Workload, error) {
	const samplesPerSecond = 750_000
	hosts := o.scaled(5000)
	data := devops(o.Seed, hosts, period{o.Day.Truncate(day).Add(90 * time.Minute), 3 * time.Hour}, 30*time.Second)
	samples := hosts * len(cpuMetrics) * data.rounds
	return Workload{Data: Dataset{data}, Pace: time.Duration(samples) * (time.Second / samplesPerSecond)}, nil
}

func dashboards(o Options) (Workload, error) {
	const live = 45 * time.Minute
	s := suite{seed: o.Seed, hosts: o.scaled(500), services: o.scaled(20), pods: o.scaled(10_000), end: o.end()}
	gauges := devops(o.Seed, s.hosts, period{s.end, 13 * time.Hour}, 10*time.Second)
	counters := services(o.Seed, s.services, period{s.end, 6 * time.Hour})
	return Workload{
		Data:    Dataset{gauges, counters, pods(o.Seed, s.pods, s.end)},
		Live:    Dataset{gauges.continued(live), counters.continued(live)},
		Queries: s.dashboards(),
	}, nil
}
