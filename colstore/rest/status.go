package rest

import (
	"errors"
	"runtime"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// object is a JSON object in an answer.
type object = map[string]any

// protocolVersion is what HBase 2 reports for its gateway.
const protocolVersion = "0.0.3"

// showVersion keeps HBase's field names, since clients look for them.
func (g *Gateway) showVersion(r *request) error {
	return r.respond(object{
		"REST": protocolVersion, "Server": "halite/" + g.version, "JVM": runtime.Version(),
		"OS": runtime.GOOS + " " + runtime.GOARCH, "Jersey": "",
	})
}

func (g *Gateway) showClusterVersion(r *request) error { return r.respond(g.version) }

func (g *Gateway) listRegions(r *request) error {
	table, err := g.svc.Describe(r.ctx, r.table)
	if err != nil {
		return err
	}
	regions := []object{}
	for i, region := range table.Regions {
		regions = append(regions, object{
			"id": i + 1, "name": table.RegionName(i), "location": table.NodeOf(i, r.host()),
			"startKey": append([]byte{}, region.Start...), "endKey": append([]byte{}, region.End...), // never null
		})
	}
	return r.respond(object{"name": table.Schema.Name, "Region": regions})
}

// nodeStatus is one of a cluster's live nodes.
type nodeStatus struct {
	Name      string   `json:"name"`
	StartCode int64    `json:"startCode"`
	Requests  int64    `json:"requests"`
	Regions   []object `json:"Region"`
}

// showStatus describes a single server as a cluster of one node.
func (g *Gateway) showStatus(r *request) error {
	names, err := g.svc.Tables(r.ctx)
	if err != nil {
		return err
	}
	addresses, err := g.svc.Nodes(r.ctx)
	if err != nil {
		return err
	}
	if len(addresses) == 0 {
		addresses = []string{r.host()}
	}
	var nodes []*nodeStatus
	nodeAt := func(address string) *nodeStatus {
		i := slices.IndexFunc(nodes, func(n *nodeStatus) bool { return n.Name == address })
		if i < 0 {
			i, nodes = len(nodes), append(nodes, &nodeStatus{Name: address, StartCode: g.started.UnixMilli(), Regions: []object{}})
		}
		return nodes[i]
	}
	for _, address := range addresses {
		nodeAt(address)
	}
	regions, requests := 0, int64(0)
	for _, name := range names {
		table, err := g.svc.Describe(r.ctx, name)
		if err != nil && !errors.Is(err, colstore.ErrNoTable) { // unless it was dropped just now
			return err
		}
		for i, region := range table.Regions {
			node := nodeAt(table.NodeOf(i, addresses[0]))
			regions, requests = regions+1, requests+region.Reads+region.Writes
			node.Requests += region.Reads + region.Writes
			node.Regions = append(node.Regions, object{
				"name": []byte(table.RegionName(i)), "stores": len(table.Schema.Families), "storefileSizeMB": region.Bytes >> 20,
				"readRequestsCount": region.Reads, "writeRequestsCount": region.Writes,
			})
		}
	}
	return r.respond(object{
		"regions": regions, "requests": requests, "averageLoad": float64(regions) / float64(len(nodes)),
		"LiveNodes": nodes, "DeadNodes": []string{},
	})
}
