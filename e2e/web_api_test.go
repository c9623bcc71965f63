package e2e_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/e2e/internal/harness"
	"github.com/halitedb/halite/internal/activity"
)

func TestWebAPIOnOneNode(t *testing.T) {
	t.Parallel()
	servesTheWebUI(t, alone(t))
}

func TestWebAPIOnTwoNodes(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t, s3test.Start(t))
	servesTheWebUI(t, cluster.Grow(2))

	// A dead node is named for as long as it has regions.
	master, other := cluster.Master()
	other.Kill()
	var asking sync.WaitGroup
	for _, path := range []string{"/api/admin/heatmap", "/api/status/refusals"} {
		asking.Go(func() {
			var answer struct{ Missing []string }
			assert.NoError(t, master.TryJSON(path, &answer))
			assert.Equal(t, []string{other.Address}, answer.Missing, path)
		})
	}
	asking.Wait()
}

// servesTheWebUI writes to the first server, and asks the second if there is one.
func servesTheWebUI(t *testing.T, site harness.Site) {
	one, other := site.Server(0), site.Server(1)
	one.OK("PUT", "/api/dashboards/mine", `{"title":"Mine"}`)
	require.Contains(t, other.OK("GET", "/api/dashboards", ""), `"Mine"`)
	require.Equal(t, 409, other.Do("PUT", "/api/dashboards/mine", `{"title":"Theirs"}`).Status)

	now := time.Now().Unix()
	one.Telnet(fmt.Sprintf("put pods %d 1 pod=old\nput steady %[1]d 1 k=v\nput steady %[2]d 1 k=v\n"+
		"put pods %[2]d 1 pod=a\nput pods %[2]d 1 pod=b\nput pods %[2]d many pod=c\n", now-6*3600, now))
	var recent struct {
		Refusals []struct{ Node, Door, Series string }
	}
	other.GetJSON("/api/status/refusals", &recent)
	refusals := recent.Refusals
	require.Len(t, refusals, 1)
	require.Equal(t, one.Address+" telnet", refusals[0].Node+" "+refusals[0].Door)
	require.Contains(t, refusals[0].Series, "many pod=c")

	harness.Eventually(t, func() error {
		var churn struct {
			Created []activity.Minute
			Metrics []map[string]any
		}
		other.GetJSON("/api/status/churn", &churn)
		require.Equal(t, []map[string]any{{"name": "pods", "created": 2.0, "total": 3.0}}, churn.Metrics)
		var created int64
		for _, minute := range churn.Created {
			created += minute.Count
		}
		if created != 4 {
			return fmt.Errorf("%d series were created", created)
		}
		return nil
	})

	tables, err := remote.Dial(one.Address)
	require.NoError(t, err)
	defer tables.Close()
	require.NoError(t, tables.CreateTable(t.Context(), colstore.TableSchema{Name: "t", Families: []colstore.FamilySchema{{Name: "f"}}}))
	require.NoError(t, tables.Split(t.Context(), "t", []byte("m")))
	harness.Eventually(t, func() error {
		require.NoError(t, tables.Mutate(t.Context(), "t", colstore.NewMutation([]byte("z")).Put("f", nil, nil)))
		var heat struct {
			Tables []string
			Frames []activity.Frame
		}
		other.GetJSON("/api/admin/heatmap?table=t", &heat)
		require.Contains(t, heat.Tables, "t")
		for _, f := range heat.Frames {
			if r := f.Regions; len(r) == 2 && r[0].Writes == 0 && r[1].Writes > 0 && r[1].Start == "6d" && r[1].Node != "" {
				return nil
			}
		}
		return fmt.Errorf("no frame shows the load on the second half: %v", heat.Frames)
	})
	require.Equal(t, 400, other.Do("GET", "/api/admin/heatmap?since=today", "").Status)
}

func TestEveryBuiltInPanelShowsSomething(t *testing.T) {
	t.Parallel()
	exporter := harness.StartNodeExporter(t, "--collector.disable-defaults",
		"--collector.cpu", "--collector.stat", "--collector.loadavg", "--collector.meminfo",
		"--collector.filesystem", "--collector.diskstats", "--collector.netdev")
	server := harness.Serve(t, t.TempDir(), "--self-scrape", "1s")
	harness.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 1s}
scrape_configs: [{job_name: node, static_configs: [{targets: [%q]}]}]
remote_write: [{url: "http://%s/api/v1/write", queue_config: {batch_send_deadline: 100ms}}]`, exporter, server.Address))

	for id, instance := range map[string]string{"halite": server.Address, "node": exporter} {
		var dashboard struct {
			Panels []struct{ Title, Query string }
		}
		server.GetJSON("/api/dashboards/"+id, &dashboard)
		require.NotEmpty(t, dashboard.Panels)
		for _, panel := range dashboard.Panels {
			query := strings.NewReplacer("$instance", instance, "$__rate_interval", "1m").Replace(panel.Query)
			// A container may have no disk or network device to show.
			optional := strings.Contains(query, "node_disk") || strings.Contains(query, "node_network") || strings.Contains(query, "node_filesystem")
			harness.Eventually(t, func() error {
				if len(server.Vector(query, model.Now())) == 0 && !optional {
					return errors.New("nothing to show for " + panel.Title)
				}
				return nil
			})
		}
	}
}
