package tsdb

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/retention"
)

// clusterSimulation holds a cluster to the model of a single DB, through any node.
type clusterSimulation struct {
	simulation
	cluster *testCluster
}

func (s *clusterSimulation) turnToAnyNode() {
	s.testDB = s.cluster.db(pick(s.rng, s.cluster.Running()...).Index)
}

func (s *clusterSimulation) move() error {
	c := s.cluster
	if to := pick(s.rng, c.Running()...); s.rng.IntN(4) == 0 {
		c.moveHome(to)
	} else {
		c.moveBucket(s.rng.IntN(s.SaltBuckets()), to)
	}
	return nil
}

// startWith starts the node again, as far as retention goes.
func (s *clusterSimulation) startWith(change retention.Change, confirm bool) error {
	s.opts.Retention, s.opts.ConfirmRetention = change, confirm
	return s.Start(s.t.Context())
}

func (s *clusterSimulation) changeRetention() {
	check(s.t, s.startWith(retention.Change{}, true)) // the clock moves by days at a time
	change := s.randomChange()
	s.policy = s.policy.With(change)
	lost := s.expire()
	var loss *LossError
	if err := s.startWith(change, false); errors.As(err, &loss) && loss.Samples == lost {
		check(s.t, s.startWith(change, true))
	} else if err != nil || lost > 0 {
		s.t.Fatalf("a change that loses %d samples gave: %v", lost, err)
	}
}

// elsewhere makes an operation run through another node than the one that is writing.
func (s *clusterSimulation) elsewhere(operation func() error) func() error {
	return func() error {
		s.turnToAnyNode()
		return operation()
	}
}

func (s *clusterSimulation) compact() error {
	return errors.Join(s.startWith(retention.Change{}, true), s.Compact(s.t.Context()))
}

func (s *clusterSimulation) step() {
	s.turnToAnyNode()
	switch s.rng.IntN(32) {
	case 0:
		victim := pick(s.rng, s.cluster.Running()...)
		pick(s.rng, victim.Kill, victim.Stop)()
		_, err := s.cluster.add()
		check(s.t, err)
	case 1, 2, 3, 4, 5:
		s.writeAround(s.move)
	case 6, 7, 8:
		s.writeAround(s.elsewhere(func() error { return s.deleteSome()() }))
	case 9:
		s.writeAround(s.elsewhere(s.compact))
	case 10, 11:
		s.changeRetention()
	case 12:
		s.checkSamples()
	case 13, 14, 15:
		for range idleSweepsIfScarce + 1 {
			check(s.t, pick(s.rng, s.active, s.known).sweep(0))
		}
	default:
		points := s.randomPoints()
		s.write(points...)
		s.model.write(points)
	}
	s.turnToAnyNode()
}

func TestClusterMatchesModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 1))
			opts := Options{SaltBuckets: pick(rng, 2, 3, 5), Memory: pick[int64](rng, 100<<10, 0), pageSeries: pick(rng, 3, 9, 0)}
			clock := setClock(&opts, midnight)
			s := &clusterSimulation{simulation{nil, rng, model{}, midnight, 8, clock, retention.KeepAll(), false}, nil}
			s.cluster = openTestCluster(t, 3, opts)
			for step := range 80 {
				s.step()
				span, matchers := s.randomSpan(), s.randomMatchers()
				if err := s.disagreement(span, matchers); err != nil {
					t.Fatalf("step %d, %v in %v: %v", step, matchers, span, err)
				}
			}
			s.checkSamples()
		})
	}
}

// Each writer overwrites one cell, adds a series, and writes to series that are
// being deleted, while buckets move and nodes die. No commit may fail.
func TestWritesUnderMovesDeletesAndDeaths(t *testing.T) {
	c := openTestCluster(t, 4, Options{SaltBuckets: 4, pageSeries: 5})
	single, entries := openTestDB(t, Options{}), []*testDB{c.db(2), c.db(3)}
	var rounds atomic.Int64
	var done atomic.Bool
	var writers sync.WaitGroup
	defer writers.Wait()
	defer done.Store(true)
	for w := range 3 {
		writers.Go(func() {
			id := fmt.Sprint(w)
			for i := 0; !done.Load(); i++ {
				points := []point{
					at(named("latest", "writer", id), midnight, float64(i)),
					at(named("steady", "writer", id), midnight+int64(i)*hour/7, float64(i)),
					at(named(fmt.Sprint("new", i%50), "writer", id, "round", fmt.Sprint(i)), midnight, float64(i)),
				}
				err := entries[i%2].tryWrite(append(manySeries("doomed", 8, midnight), points...)...)
				if err := errors.Join(err, single.tryWrite(points...)); err != nil {
					t.Error(err)
					done.Store(true)
				}
				rounds.Add(1)
			}
		})
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for step := range 24 {
		switch goal := rounds.Load() + 3; {
		case step == 8:
			c.Nodes[0].Kill()
		case step == 16:
			c.Nodes[1].Pause()
			c.Settle()
			c.Nodes[1].Resume()
			c.Await("the paused node's end", func() bool { return c.Nodes[1].Err() != nil })
		case step%3 == 0:
			check(t, pick(rng, entries...).Delete(t.Context(), column.AllTime(), matchersOf(t, "doomed")...))
		default:
			c.Await("more writes", func() bool { return rounds.Load() >= goal || done.Load() })
			c.Settle()
			c.moveBucket(rng.IntN(4), pick(rng, c.Running()...))
			c.moveHome(pick(rng, c.Running()...))
		}
	}
	done.Store(true)
	writers.Wait()
	const kept = `{__name__!="doomed"}`
	require.Equal(t, single.read(column.AllTime(), kept), entries[0].read(column.AllTime(), kept))
	uids := map[string]uint32{}
	for _, s := range entries[1].selectSeries(column.AllTime(), "") {
		name := s.Labels.Get(metricLabel)
		if uids[name] == 0 {
			found, err := entries[0].NameOf(MetricName, UID(s.Metric))
			check(t, err)
			require.Equal(t, name, found)
			uids[name] = s.Metric
		}
		require.Equal(t, uids[name], s.Metric, name)
	}
}
