package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/e2e/internal/harness"
)

const (
	grafanaDashboard = "../dashboards/grafana/halite.json"
	alertRules       = "../dashboards/grafana/alerts.yml"
)

// monitoringFitsOneServer is part of TestDemo, whose server stores its own metrics and is in use.
func monitoringFitsOneServer(t *testing.T, c *harness.Client) {
	awaitAnswer(t, c, "halite_ingest_refused_total") // which appears with the first refusal
	for _, query := range slices.DeleteFunc(shippedQueries(t), isAboutClusters) {
		require.Empty(t, missingSeries(t, c, query), query)
	}
	for _, wrong := range []string{`rate(halite_nothing_total[1m])`, `halite_connections{route="/"}`, `sum by (route) (halite_connections)`} {
		require.NotEmpty(t, missingSeries(t, c, wrong), wrong)
	}
}

func TestMonitoringFitsACluster(t *testing.T) {
	t.Parallel()
	site := harness.NewCluster(t, s3test.Start(t), "--self-scrape", "1s").Grow(1)
	c := site.Server(0).Client
	awaitAnswer(t, c, "halite_cluster_master")
	queries := slices.DeleteFunc(shippedQueries(t), func(query string) bool { return !isAboutClusters(query) })
	require.NotEmpty(t, queries)
	for _, query := range queries {
		require.Empty(t, missingSeries(t, c, query), query)
	}
	site.Stop()
}

func TestPromtoolAcceptsTheAlertRules(t *testing.T) {
	t.Parallel()
	out, err := exec.Command(harness.Need(t, "promtool"), "check", "rules", alertRules).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func isAboutClusters(query string) bool {
	return strings.Contains(query, "halite_cluster_") || strings.Contains(query, "halite_s3_")
}

func fillVariables(query, instance string) string {
	return strings.NewReplacer("$__rate_interval", "1m", "$job", "halite", "$instance", instance).Replace(query)
}

func lastMinute(c *harness.Client, query string) model.Matrix {
	now := model.Now()
	return c.Range(query, now.Add(-time.Minute), now, 15*time.Second)
}

// missingSeries runs a query, whose answer may well be empty on a healthy server. It returns a selector
// for each metric in it that is not stored with all the labels that the query matches on or groups by.
func missingSeries(t *testing.T, c *harness.Client, query string) (missing []string) {
	t.Helper()
	query = fillVariables(query, c.Address)
	lastMinute(c, query)
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(query)
	require.NoError(t, err, query)
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		if !ok {
			return nil
		}
		var needed []string
		for _, m := range selector.LabelMatchers {
			if m.Name == model.MetricNameLabel {
				needed = append(needed, m.String())
			} else {
				needed = append(needed, m.Name+`!=""`)
			}
		}
		for _, above := range path {
			if aggregation, ok := above.(*parser.AggregateExpr); ok {
				for _, name := range aggregation.Grouping {
					needed = append(needed, name+`!=""`)
				}
			}
		}
		if wanted := "{" + strings.Join(needed, ",") + "}"; len(c.Vector(wanted, model.Now())) == 0 {
			missing = append(missing, wanted)
		}
		return nil
	})
	return missing
}

func shippedQueries(t *testing.T) []string { return append(grafanaQueries(t), alertQueries(t)...) }

func grafanaQueries(t *testing.T) (queries []string) {
	type panel struct {
		Panels  []panel // of a dashboard, or of a collapsed row
		Targets []struct{ Expr string }
	}
	text, err := os.ReadFile(grafanaDashboard)
	require.NoError(t, err)
	pending := make([]panel, 1)
	require.NoError(t, json.Unmarshal(text, &pending[0]))
	for _, variable := range regexp.MustCompile(`label_values\((.*), (\w+)\)`).FindAllStringSubmatch(string(text), -1) {
		queries = append(queries, fmt.Sprintf("group by (%s) (%s)", variable[2], strings.ReplaceAll(variable[1], `\"`, `"`)))
	}
	for ; len(pending) > 0; pending = append(pending[1:], pending[0].Panels...) {
		for _, target := range pending[0].Targets {
			queries = append(queries, target.Expr)
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

func alertQueries(t *testing.T) (queries []string) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Action string }
			}
		}
	}
	text, err := os.ReadFile(alertRules)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &file))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			require.NotEmpty(t, rule.Annotations.Action, "%s does not say what to do", rule.Alert)
			queries = append(queries, rule.Expr)
		}
	}
	require.NotEmpty(t, queries)
	return queries
}
