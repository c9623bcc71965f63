package cluster

import (
	"context"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
)

// Status describes a cluster.
type Status struct {
	ID       string         `json:"id"`
	Manifest uint64         `json:"manifest"`
	Nodes    []NodeStatus   `json:"nodes"`
	Regions  []RegionStatus `json:"regions"`
}

// State is where a run is in its life.
type State string

// The states of a run.
const (
	Starting    State = "starting"
	Serving     State = "serving"
	Lapsed      State = "lapsed" // it cannot renew its lease, and serves nothing until it can
	Leaving     State = "leaving"
	Unreachable State = "unreachable"
)

// Load is the size and the traffic of a region or a node.
type Load struct {
	Bytes int64 `json:"bytes"`
	// WriteRate is in cells a second, and ReadRate in rows and tracks, over the last few seconds.
	WriteRate float64 `json:"writeRate"`
	ReadRate  float64 `json:"readRate"`
}

func (l *Load) add(other Load) {
	l.Bytes += other.Bytes
	l.WriteRate += other.WriteRate
	l.ReadRate += other.ReadRate
}

// NodeStatus describes a run.
type NodeStatus struct {
	Address string `json:"address"`
	Run     uint64 `json:"run"`
	Master  bool   `json:"master"`
	State   State  `json:"state"`
	// Error says why it is unreachable.
	Error   string `json:"error,omitempty"`
	Regions int    `json:"regions"`
	Load
}

// RegionStatus describes a region. Only an owner that answers gives it figures.
type RegionStatus struct {
	Table string `json:"table"`
	Start []byte `json:"start"`
	End   []byte `json:"end"`
	// Owner is the address of Run, or empty if the region has no owner.
	Owner string `json:"owner"`
	Run   uint64 `json:"run"`
	// Writes and Reads are as in colstore.RegionInfo.
	Writes int64 `json:"writes"`
	Reads  int64 `json:"reads"`
	Load
}

// Status asks all runs about themselves, and waits at most half a lease for them.
func (n *Node) Status(ctx context.Context) Status {
	s := n.survey(ctx)
	status := Status{ID: n.id, Manifest: s.placement.Version, Regions: []RegionStatus{}}
	place := map[colstore.Run]int{}
	for i, run := range s.placement.Runs() {
		r := s.reports[run]
		node := NodeStatus{Address: Address(run), Run: run.ID, Master: run == n.roll.Load().master, State: r.State}
		if r.err != nil {
			node.Error = r.err.Error()
		}
		status.Nodes, place[run] = append(status.Nodes, node), i
	}
	for table, placed := range allRegions(s.placement) {
		region := s.regions[identify(table, placed.Keys.Start, placed.Keys.End)]
		region.Table, region.Start, region.End = table, placed.Keys.Start, placed.Keys.End
		region.Owner, region.Run = Address(placed.Owner), placed.Owner.ID
		status.Regions = append(status.Regions, region)
		if i, owned := place[placed.Owner]; owned {
			status.Nodes[i].Regions++
			status.Nodes[i].add(region.Load)
		}
	}
	return status
}

// Stats describe a node. The counts run from when it joined.
type Stats struct {
	Master, Alive bool
	// Nodes are the runs in the manifest; Regions are this node's.
	Nodes, Regions, UnownedRegions int
	Manifest                       uint64

	// FailedCalls are those that ended in ErrUnreachable or ErrInterrupted.
	Calls, FailedCalls, ServedCalls int64
	SentBytes, ReceivedBytes        int64
	Retries, FailedRenewals         int64
	RefusedConnections              int64
	// RegionsMoved are those that this node handed over. The rest is its work as master.
	RegionsMoved, Recoveries, CollectedFiles int64
}

type counters struct {
	calls, failedCalls, servedCalls, sentBytes, receivedBytes atomic.Int64
	retries, failedRenewals, refusedConnections               atomic.Int64
	regionsMoved, recoveries, collectedFiles                  atomic.Int64
}

// Stats returns the node's present figures.
func (n *Node) Stats() Stats {
	c, p := &n.counters, n.store.Placement()
	return Stats{
		Master: n.isMaster(), Alive: n.Alive() == nil, Manifest: p.Version,
		Nodes: len(p.Runs()), Regions: countRegions(p, n.Run()), UnownedRegions: countRegions(p, colstore.Run{}),
		Calls: c.calls.Load(), FailedCalls: c.failedCalls.Load(), ServedCalls: c.servedCalls.Load(),
		SentBytes: c.sentBytes.Load(), ReceivedBytes: c.receivedBytes.Load(),
		Retries: c.retries.Load(), FailedRenewals: c.failedRenewals.Load(), RefusedConnections: c.refusedConnections.Load(),
		RegionsMoved: c.regionsMoved.Load(), Recoveries: c.recoveries.Load(), CollectedFiles: c.collectedFiles.Load(),
	}
}
