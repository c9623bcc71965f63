package rest

import (
	"errors"
	"fmt"
	"runtime"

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

// regionName has HBase's form. A region's id is its place in the table, from 1.
func regionName(region colstore.RegionInfo, id int) string {
	return fmt.Sprintf("%s,%s,%d", region.Table, region.Start, id)
}

func (g *Gateway) listRegions(r *request) error {
	table, err := g.svc.Describe(r.ctx, r.table)
	if err != nil {
		return err
	}
	regions := []object{}
	for i, region := range table.Regions {
		regions = append(regions, object{
			"id": i + 1, "name": regionName(region, i+1), "location": r.host(),
			"startKey": append([]byte{}, region.Start...), "endKey": append([]byte{}, region.End...), // never null
		})
	}
	return r.respond(object{"name": table.Schema.Name, "Region": regions})
}

// showStatus describes the server as a cluster of one node.
func (g *Gateway) showStatus(r *request) error {
	names, err := g.svc.Tables(r.ctx)
	if err != nil {
		return err
	}
	regions, requests := []object{}, int64(0)
	for _, name := range names {
		table, err := g.svc.Describe(r.ctx, name)
		if err != nil && !errors.Is(err, colstore.ErrNoTable) { // unless it was dropped just now
			return err
		}
		for i, region := range table.Regions {
			requests += region.Reads + region.Writes
			regions = append(regions, object{
				"name": []byte(regionName(region, i+1)), "stores": len(table.Schema.Families), "storefileSizeMB": region.Bytes >> 20,
				"readRequestsCount": region.Reads, "writeRequestsCount": region.Writes,
			})
		}
	}
	node := object{"name": r.host(), "startCode": g.started.UnixMilli(), "requests": requests, "Region": regions}
	return r.respond(object{
		"regions": len(regions), "requests": requests, "averageLoad": len(regions),
		"LiveNodes": []object{node}, "DeadNodes": []string{},
	})
}
