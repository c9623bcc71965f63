package e2e_test

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/e2e/internal/harness"
)

var kills = flag.Int("kills", 4, "how many times the server is killed under load")

// sideLoad makes numbered writes through one door, each after the last was acknowledged.
type sideLoad struct {
	send func(step int) error
	// held returns what the server has, and after returns what so many steps leave.
	held  func() []string
	after func(steps int) []string
	acked int
}

func (l *sideLoad) sendUntilRefused() {
	for ; l.send(l.acked) == nil; l.acked++ {
		time.Sleep(2 * time.Millisecond) // leaves most of the machine to the main load
	}
}

// verify allows for the write that was in flight.
func (l *sideLoad) verify(t *testing.T) {
	t.Helper()
	if held := l.held(); !slices.Equal(held, l.after(l.acked+1)) {
		require.Equal(t, l.after(l.acked), held)
	}
}

func sendByHTTP(halite *harness.Server, metric string, at, value int, run string) error {
	_, err := halite.TryOK("POST", "/api/put", fmt.Sprintf(`{"metric":%q,"timestamp":%d,"value":%d,"tags":{"run":%q}}`, metric, at, value, run))
	return err
}

// sendByTelnet asks for the version, since a reply acknowledges the lines before it.
func sendByTelnet(halite *harness.Server, metric string, at, value int, run string) error {
	conn, err := net.Dial("tcp", halite.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := fmt.Fprintf(conn, "put %s %d %d run=%s\nversion\n", metric, at, value, run); err != nil {
		return err
	}
	_, err = bufio.NewReader(conn).ReadString('\n')
	return err
}

// pointLoad sends OpenTSDB points. Every twentieth starts a series.
func pointLoad(halite *harness.Server, metric string, send func(*harness.Server, string, int, int, string) error) *sideLoad {
	const start = 1_700_000_000
	return &sideLoad{
		send: func(step int) error { return send(halite, metric, start+step, step, fmt.Sprintf("%06d", step/20)) },
		held: func() (points []string) {
			for _, series := range halite.Matrix(metric+`{run=~".+"}[30d]`, model.TimeFromUnix(start).Add(29*24*time.Hour)) {
				for _, p := range series.Values {
					points = append(points, fmt.Sprint(series.Metric["run"], " ", p.Timestamp.Unix(), p.Value))
				}
			}
			slices.Sort(points)
			return points
		},
		after: func(steps int) (points []string) {
			for step := range steps {
				points = append(points, fmt.Sprintf("%06d %d %d", step/20, start+step, step))
			}
			return points
		},
	}
}

// tableLoad puts a column and, in the same mutation, deletes an earlier one.
func tableLoad(t *testing.T, tables *service.Service) *sideLoad {
	const kept = 50
	row, name := []byte("row"), func(step int) []byte { return fmt.Appendf(nil, "%06d", step) }
	return &sideLoad{
		send: func(step int) error {
			return (*tables).Mutate(t.Context(), "mine", colstore.NewMutation(row).Put("f", name(step), nil).DeleteColumn("f", name(step-kept)))
		},
		held: func() (columns []string) {
			rows, err := (*tables).Get(t.Context(), "mine", service.Read{}, row)
			require.NoError(t, err)
			for _, cell := range rows[0] {
				columns = append(columns, string(cell.Qualifier))
			}
			return columns
		},
		after: func(steps int) (columns []string) {
			for step := max(0, steps-kept); step < steps; step++ {
				columns = append(columns, string(name(step)))
			}
			return columns
		},
	}
}

func TestKillLosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	var halite harness.Server
	var tables service.Service
	start := func() {
		halite = harness.Serve(t, dir, "--memory", "64MiB", "--region-split-size", "16KiB")
		tables = halite.Tables()
	}
	start()
	require.NoError(t, tables.CreateTable(t.Context(), oneFamilyTable("mine")))
	load, sides := harness.NewLoad(40), []*sideLoad{pointLoad(&halite, "put", sendByHTTP), pointLoad(&halite, "telnet", sendByTelnet), tableLoad(t, &tables)}

	var rewrites atomic.Int64
	var midFile int
	for range *kills {
		var senders sync.WaitGroup
		for _, side := range sides {
			senders.Go(side.sendUntilRefused)
		}
		// So little data would never fill a memtable. Flushes bring splits in their turn.
		senders.Go(func() {
			for tables.Do(t.Context(), "mine", service.Flush) == nil {
				if rewrites.Add(1)%3 == 0 {
					_, _ = halite.Try("POST", "/api/admin/compact", "")
				}
			}
		})
		underLoad(t, halite, load, 1+rng.IntN(20), halite.Kill)
		senders.Wait()
		if partial, _ := filepath.Glob(filepath.Join(dir, "*partial")); len(partial) > 0 {
			midFile++
		}
		if rng.IntN(3) == 0 {
			recovering := harness.Launch(t, harness.Halite(t, "serve", "--data", dir, "--listen", "127.0.0.1:0"))
			recovering.AwaitOutput(`msg=("replayed log"|listening)`)
			recovering.Kill()
		}
		start()
		load.Verify(halite.Client)
		for _, side := range sides {
			side.verify(t)
		}
	}
	t.Logf("%d kills, %d of them while a file was being written; %d flushes, %d regions; %d samples, %d puts, %d telnet lines and %d mutations survived",
		*kills, midFile, rewrites.Load(), len(halite.Regions("tsdb")), load.Series()*load.Steps(), sides[0].acked, sides[1].acked, sides[2].acked)
	halite.Stop()
}
