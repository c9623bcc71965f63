package harness

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"
)

const (
	senders       = 8
	gaugesPerHost = 10
	loadInterval  = 10 * time.Second
	// loadStart is two minutes before a midnight, so a load crosses an hour and a day.
	loadStart = model.Time(1_700_006_280_000)
)

// Load is the devops workload: hosts with ten tags and ten gauges each, sampled
// every 10 s, and sent as Prometheus sends them. Each value follows from its
// series and step, so any sample read back can be checked.
type Load struct {
	hosts int
	seed  maphash.Seed
	acked [senders]atomic.Int64 // steps that the server has acknowledged
}

// NewLoad returns a load of which nothing has been sent. It needs at least 8 hosts.
func NewLoad(hosts int) *Load { return &Load{hosts: hosts, seed: maphash.MakeSeed()} }

// Again returns a load of the same samples, of which nothing has been sent.
func (l *Load) Again() *Load { return &Load{hosts: l.hosts, seed: l.seed} }

// Series returns the number of series.
func (l *Load) Series() int { return l.hosts * gaugesPerHost }

// Steps returns how many samples of every series have been acknowledged.
func (l *Load) Steps() int {
	least := l.acked[0].Load()
	for i := range l.acked {
		least = min(least, l.acked[i].Load())
	}
	return int(least)
}

func stepTime(step int) model.Time { return loadStart.Add(time.Duration(step) * loadInterval) }

func (l *Load) value(host, gauge, step int) float64 {
	return float64(maphash.Comparable(l.seed, [3]int{host, gauge, step}) % 101)
}

func loadLabels(host, gauge int) []prompb.Label {
	ls := []prompb.Label{{Name: "__name__", Value: "cpu_" + strconv.Itoa(gauge)}, {Name: "hostname", Value: "host_" + strconv.Itoa(host)}}
	for i, tag := range []string{"arch", "datacenter", "environment", "os", "rack", "region", "service", "team", "version"} {
		ls = append(ls, prompb.Label{Name: tag, Value: tag + "_" + strconv.Itoa(host%(2+3*i))})
	}
	return ls
}

// Send goes on from what was acknowledged until every series has steps samples,
// or until the server fails.
func (l *Load) Send(c *Client, steps int) error {
	var group sync.WaitGroup
	var errs [senders]error
	for sender := range senders {
		group.Go(func() { errs[sender] = l.send(c, sender, steps) })
	}
	group.Wait()
	return errors.Join(errs[:]...)
}

func (l *Load) send(c *Client, sender, steps int) error {
	var series []prompb.TimeSeries
	for host := sender; host < l.hosts; host += senders {
		for gauge := range gaugesPerHost {
			series = append(series, prompb.TimeSeries{Labels: loadLabels(host, gauge), Samples: make([]prompb.Sample, 1)})
		}
	}
	for step := int(l.acked[sender].Load()); step < steps; step++ {
		for i := range series {
			host, gauge := sender+i/gaugesPerHost*senders, i%gaugesPerHost
			series[i].Samples[0] = prompb.Sample{Timestamp: int64(stepTime(step)), Value: l.value(host, gauge, step)}
		}
		if err := c.RemoteWrite(series); err != nil {
			return err
		}
		l.acked[sender].Add(1)
	}
	return nil
}

// ErrWrongAnswer marks a query that succeeded, but without all that was acknowledged.
var ErrWrongAnswer = errors.New("wrong answer")

// Query sums the newest step that was acknowledged. It may be called during Send.
func (l *Load) Query(c *Client) error {
	step, want := l.Steps()-1, 0.0
	for i := range l.Series() {
		want += l.value(i/gaugesPerHost, i%gaugesPerHost, step)
	}
	var answer struct{ Data struct{ Result model.Vector } }
	if err := c.TryJSON("/api/v1/query?"+url.Values{"query": {`sum({__name__=~"cpu_."})`}, "time": {stepTime(step).String()}}.Encode(), &answer); err != nil {
		return err
	}
	if got := answer.Data.Result; len(got) != 1 || float64(got[0].Value) != want {
		return fmt.Errorf("%w: step %d sums to %v, not %v", ErrWrongAnswer, step, want, got)
	}
	return nil
}

// Verify requires the server to hold each acknowledged sample exactly once, and
// nothing else but the one that each sender may have had in flight.
func (l *Load) Verify(c *Client) {
	c.t.Helper()
	for gauge := range gaugesPerHost {
		held := make([][]model.SamplePair, l.hosts)
		for _, series := range c.Matrix(fmt.Sprintf("cpu_%d[30d]", gauge), loadStart.Add(29*24*time.Hour)) {
			var host int
			_, err := fmt.Sscanf(string(series.Metric["hostname"]), "host_%d", &host)
			require.NoError(c.t, err)
			require.Nil(c.t, held[host], "%v appears twice", series.Metric)
			held[host] = series.Values
		}
		for host, got := range held {
			acked := int(l.acked[host%senders].Load())
			want := make([]model.SamplePair, acked+1)
			for step := range want {
				want[step] = model.SamplePair{Timestamp: stepTime(step), Value: model.SampleValue(l.value(host, gauge, step))}
			}
			if !slices.Equal(got, want) && !slices.Equal(got, want[:acked]) {
				require.Equal(c.t, want[:acked], got, "cpu_%d of host_%d", gauge, host)
			}
		}
	}
}
