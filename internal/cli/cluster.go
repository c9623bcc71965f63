package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/progress"
)

// ClusterStatus prints a cluster as one of its nodes sees it.
type ClusterStatus struct {
	Env
	Regions bool // list them, after the nodes
	JSON    bool
}

// Run asks the server and prints its answer.
func (c ClusterStatus) Run(ctx context.Context) error {
	waiting := progress.New(c.Stderr)
	defer waiting.End()
	s, err := c.connect(ctx, waiting)
	if err != nil {
		return err
	}
	return s.read(ctx, client.Request{Path: "/api/admin/cluster"}, func(body io.Reader) error {
		if c.JSON {
			_, err := io.Copy(c.Stdout, body)
			return err
		}
		var status cluster.Status
		if err := json.NewDecoder(body).Decode(&status); err != nil {
			return err
		}
		return c.print(status)
	})
}

func (c ClusterStatus) print(status cluster.Status) error {
	w := tabwriter.NewWriter(c.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Cluster %s: %s, %s, manifest %d.\n", status.ID,
		count(int64(len(status.Nodes)), "node"), count(int64(len(status.Regions)), "region"), status.Manifest)
	for _, line := range remarksOn(status) {
		fmt.Fprintln(w, line)
	}
	fmt.Fprintln(w, "\nNODE\tRUN\tSTATE\tREGIONS\tSIZE\tWRITES/S\tREADS/S")
	for _, n := range status.Nodes {
		state := string(n.State)
		if n.Master {
			state += ", master"
		}
		fmt.Fprintf(w, "%s\t%d\t%s\t%d\t%s\n", n.Address, n.Run, state, n.Regions, loadColumns(n.Load))
	}
	if c.Regions {
		fmt.Fprintln(w, "\nTABLE\tSTART\tNODE\tSIZE\tWRITES/S\tREADS/S")
		for _, r := range status.Regions {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", r.Table, cmp.Or(fmt.Sprintf("%x", r.Start), "-"), cmp.Or(r.Owner, "-"), loadColumns(r.Load))
		}
	}
	return w.Flush()
}

func loadColumns(l cluster.Load) string {
	rate := func(r float64) string { return humanize.Comma(int64(math.Round(r))) }
	return strings.Join([]string{humanize.IBytes(uint64(l.Bytes)), rate(l.WriteRate), rate(l.ReadRate)}, "\t")
}

// remarksOn says what is wrong, and how even the load is.
func remarksOn(status cluster.Status) (lines []string) {
	var unowned int64
	for _, r := range status.Regions {
		if r.Owner == "" {
			unowned++
		}
	}
	if unowned > 0 {
		lines = append(lines, "No node serves "+count(unowned, "region")+" yet.")
	}
	var busiest, total float64
	for _, n := range status.Nodes {
		busiest, total = max(busiest, n.WriteRate), total+n.WriteRate
		if n.Error != "" {
			lines = append(lines, fmt.Sprintf("%s does not answer: %s", n.Address, n.Error))
		}
	}
	if nodes := float64(len(status.Nodes)); nodes > 1 && total >= 1 {
		lines = append(lines, fmt.Sprintf("The busiest node takes %.2f times the mean write load.", busiest*nodes/total))
	}
	return lines
}
