package workload

import (
	"fmt"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

// A player sends one recorded series under labels of its own.
type player struct {
	series
	from  *recorded
	next  int
	delay int64
}

// playUntil emits the samples not yet sent that were recorded before limit.
func (p *player) playUntil(limit int64, emit emitter) {
	for ; p.next < len(p.from.times) && p.from.times[p.next] < limit; p.next++ {
		emit(&p.series, p.from.times[p.next]+p.delay, p.from.values[p.next])
	}
}

// replayed returns the timing of a source that plays c by end. It moves c by whole days, so that samples keep their
// place in the hour and the day.
func (c *capture) replayed(end time.Time) (s source, shift int64) {
	dayMs := day.Milliseconds()
	gap := end.UnixMilli() - c.last
	shift = gap - (gap%dayMs+dayMs)%dayMs
	return source{start: c.first + shift, interval: c.interval, rounds: int((c.last-c.first)/c.interval) + 1}, shift
}

// roundEnd is the recorded time at which a round ends.
func (c *capture) roundEnd(round int) int64 { return c.first + int64(round+1)*c.interval }

// verbatim plays the given share of the series as they were recorded.
func (c *capture) verbatim(share float64, end time.Time) source {
	s, shift := c.replayed(end)
	s.open = func(sh shard) scraper {
		var players []player
		for i := range c.series {
			if kept := i == 0 || int(float64(i)*share) > int(float64(i-1)*share); kept && sh.owns(i) {
				players = append(players, player{series: series{labels: c.series[i].labels}, from: &c.series[i], delay: shift})
			}
		}
		return func(round int, _ int64, emit emitter) {
			for i := range players {
				players[i].playUntil(c.roundEnd(round), emit)
			}
		}
	}
	return s
}

// A fleet plays the start of a capture as many machines, each scraped at its own offset.
type fleet struct {
	machines, scrapes int
	// lifetime is the number of scrapes after which a machine is replaced by one with another name; 0 is never.
	// Replacements are spread evenly over the scrapes.
	lifetime int
}

func (f fleet) of(c *capture, seed uint64, end time.Time) source {
	s, shift := c.replayed(end)
	s.rounds = min(s.rounds, f.scrapes)
	s.open = func(sh shard) scraper {
		machines := make([][]player, f.machines)
		for m := range machines {
			delay := shift - machineStream.random(seed, m).Int64N(c.interval)
			for i := range c.series {
				if sh.owns(m*len(c.series) + i) {
					machines[m] = append(machines[m], player{from: &c.series[i], delay: delay})
				}
			}
		}
		return func(round int, _ int64, emit emitter) {
			for m, players := range machines {
				if round == 0 || f.lifetime > 0 && (round+m)%f.lifetime == 0 {
					rename(players, fmt.Sprintf("m%d-%d.", m, round))
				}
				for i := range players {
					players[i].playUntil(c.roundEnd(round), emit)
				}
			}
		}
	}
	return s
}

func rename(players []player, machine string) {
	b := labels.NewBuilder(labels.EmptyLabels())
	for i := range players {
		original := players[i].from.labels
		b.Reset(original)
		players[i].series = series{labels: b.Set("instance", machine+original.Get("instance")).Labels()}
	}
}
