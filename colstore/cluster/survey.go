package cluster

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/halitedb/halite/colstore"
)

// report is what a run says of itself.
type report struct {
	State   State          `json:"state"`
	Regions []RegionStatus `json:"regions"`
	// Unmeasured counts the regions that are too new to have rates.
	Unmeasured int `json:"unmeasured"`

	err error // why the run is Unreachable
}

func (n *Node) serveReport(context.Context, []byte, []byte) ([]byte, error) {
	r, now := report{State: n.state.Load().(State)}, time.Now()
	if r.State == Serving && n.Alive() != nil {
		r.State = Lapsed
	}
	for _, region := range n.ownRegions() {
		load, measured := n.meter.load(now, region)
		if !measured {
			r.Unmeasured++
		}
		r.Regions = append(r.Regions, RegionStatus{
			Table: region.Table, Start: region.Start, End: region.End, Writes: region.Writes, Reads: region.Reads, Load: load,
		})
	}
	return json.Marshal(r)
}

// survey is the cluster as its runs described it at about one moment.
type survey struct {
	placement *colstore.Placement
	reports   map[colstore.Run]report
	regions   map[regionID]RegionStatus
}

// survey asks every run for its report, and waits half a lease at most.
func (n *Node) survey(ctx context.Context) *survey {
	ctx, cancel := context.WithTimeout(ctx, n.options.Lease/2)
	defer cancel()
	s := &survey{reports: map[colstore.Run]report{}, regions: map[regionID]RegionStatus{}}
	var mu sync.Mutex
	ask := func(run colstore.Run) error {
		var r report
		answer, err := n.Call(ctx, run, methodReport, nil, nil)
		if err == nil {
			err = json.Unmarshal(answer, &r)
		}
		if err != nil {
			r = report{State: Unreachable, err: err}
		}
		mu.Lock()
		defer mu.Unlock()
		s.reports[run] = r
		return nil
	}
	// The answers may tell of a newer manifest, and that of more runs.
	for unasked := n.store.Placement().Runs(); len(unasked) > 0; {
		_ = each(unasked, ask) // failures are in the reports
		_ = n.catchUp(ctx)     // an older placement will do
		s.placement, unasked = n.store.Placement(), nil
		for _, run := range s.placement.Runs() {
			if _, asked := s.reports[run]; !asked {
				unasked = append(unasked, run)
			}
		}
	}
	if s.placement == nil {
		s.placement = n.store.Placement()
	}
	for _, r := range s.reports {
		for _, region := range r.Regions {
			s.regions[identify(region.Table, region.Start, region.End)] = region
		}
	}
	return s
}

// takers are the runs that may be given regions, oldest first.
func (s *survey) takers() (runs []colstore.Run) {
	for _, run := range s.placement.Runs() {
		if s.reports[run].State == Serving && !s.placement.IsFenced(run) {
			runs = append(runs, run)
		}
	}
	return runs
}

// isMeasured reports whether every region has rates.
func (s *survey) isMeasured() bool {
	for _, r := range s.reports {
		if r.Unmeasured > 0 {
			return false
		}
	}
	return true
}
