package e2e_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/e2e/internal/harness"
)

// awkwardHost is syntax in PromQL, in a regexp, in a replacement pattern and in HTML.
const awkwardHost = `<b>a.*"} or vector(1) # '\ $& $host`

// serveHosts starts a server with a series of "load" for each host, whose value is its position, from 1.
func serveHosts(t *testing.T, hosts ...string) harness.Server {
	server := harness.Serve(t, t.TempDir())
	for i, host := range hosts {
		require.NoError(t, server.RemoteWrite([]prompb.TimeSeries{{
			Labels:  []prompb.Label{{Name: "__name__", Value: "load"}, {Name: "host", Value: host}},
			Samples: []prompb.Sample{{Timestamp: time.Now().Add(-30 * time.Second).UnixMilli(), Value: float64(i + 1)}},
		}}))
	}
	return server
}

func TestBrowserSavesAndReloadsADashboard(t *testing.T) {
	t.Parallel()
	server := serveHosts(t, "web1", awkwardHost)
	b := harness.NewBrowser(t, server.Address)
	b.Expect("400") // a pause in the typing previews half a query
	submit := func(selector, keys string) {
		b.Type(selector, keys+"\r")
		b.AwaitTrue(`!document.querySelector("dialog")`)
	}
	b.Open("#/dashboards")
	b.Click(".board-new")
	b.Type("[name=title]", "Web hosts")
	b.Click("[name=variables]")
	b.Click("[name=add-variable]")
	b.Type("[name=name]", "host")
	submit("[name=label]", "host")
	for _, query := range []string{"load", "load{host=$host}"} {
		b.Click("[name=add-panel]")
		b.Click("dialog .editor")
		b.Press(query)
		submit("[name=legend]", "{{host}}")
	}
	b.Click(`.panel:nth-child(2) [title="Narrower"]`)
	b.Click(`.panel:nth-child(2) [title="Move earlier"]`)
	b.Click(`.panel:nth-child(2) [title="Remove the panel"]`)
	b.Click("[name=undo]")
	b.ReloadDespiteWarning() // the draft is kept
	b.Click("[name=save]")
	b.AwaitText("h1", "Web hosts")

	b.AwaitText(".panel:first-child .legend", awkwardHost)
	b.Type("[name=var-host]", kb.ArrowDown)
	b.AwaitText(".panel:first-child .legend", "web1")
	b.Reload()
	b.AwaitText(".panel:first-child .legend", "web1")
	b.Await(".panel canvas")
	type panel struct {
		Query string
		Width int
	}
	var saved struct {
		Version int64
		Panels  []panel
	}
	server.GetJSON("/api/dashboards/web-hosts", &saved)
	require.Equal(t, []panel{{"load{host=$host}", 5}, {"load", 6}}, saved.Panels)

	// Someone else saves first, and both keep their work.
	b.Click("[name=edit]")
	b.Click(`.panel:first-child [title="Wider"]`)
	server.OK("PUT", "/api/dashboards/web-hosts", fmt.Sprintf(`{"title":"Theirs","version":%d}`, saved.Version))
	b.Expect("409")
	b.Click("[name=save]")
	b.Click("[name=save-copy]")
	b.AwaitText("h1", "Web hosts (copy)")
	require.Contains(t, server.OK("GET", "/api/dashboards/web-hosts", ""), "Theirs")
	server.GetJSON("/api/dashboards/web-hosts-copy", &saved)
	require.Equal(t, []panel{{"load{host=$host}", 6}, {"load", 6}}, saved.Panels)

	b.Click("[name=delete]")
	b.Click("dialog [type=submit]")
	b.AwaitText(".board-list", "Theirs")
	require.Equal(t, 404, server.Do("GET", "/api/dashboards/web-hosts-copy", "").Status)

	b.Click(`.board-list [href$="/halite"]`)
	b.AwaitText(".state", "--self-scrape")

	// However a query spells a variable, its value selects one host.
	var panels []string
	for _, matcher := range []string{`="$host"`, `='${host}'`, "=`$host`", `=$host`, `=~"$host"`, "=~`$host|x`", `=~ $host`} {
		query := "sum(last_over_time(load{host" + matcher + "}[$__rate_interval:1s])) # it's"
		panels = append(panels, fmt.Sprintf(`{"kind":"stat","width":3,"query":%q}`, query))
	}
	server.OK("PUT", "/api/dashboards/text",
		`{"title":"Text","variables":[{"name":"host","label":"host","match":"load"}],"panels":[`+strings.Join(panels, ",")+`]}`)
	b.Go("#/dashboards/text?var-host=" + url.QueryEscape(awkwardHost))
	b.AwaitTrue(fmt.Sprintf(`[...document.querySelectorAll(".stats")].filter(e => e.textContent === "2").length === %d`, len(panels)))
}

func TestBrowserSeesASplitOnTheHeatMap(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, t.TempDir())
	tables := server.Tables()
	schema := colstore.TableSchema{Name: "events", Families: []colstore.FamilySchema{{Name: "f"}}, NoMerges: true}
	require.NoError(t, tables.CreateTable(t.Context(), schema))

	b := harness.NewBrowser(t, server.Address)
	b.Open("#/regions?table=events&refresh=1s")
	b.Await(".heatmap-plot canvas")
	b.AwaitText(".regions-changes", "None in this range")

	require.NoError(t, tables.Split(t.Context(), "events", []byte("<m>\x00")))
	b.Await(".heatmap-plot .split")
	b.AwaitText(".regions-changes", `Split at <m>\x00`)

	// Writes to the second half make its newest cell redder than the idle first half's.
	harness.Eventually(t, func() error {
		require.NoError(t, tables.Mutate(t.Context(), "events", colstore.NewMutation([]byte("z")).Put("f", nil, nil)))
		var red [2]int
		b.Eval(`[0.25, 0.75].map(y => {
			const map = document.querySelector(".heatmap-plot canvas");
			return map.getContext("2d").getImageData(map.width - 2, y * map.height, 1, 1).data;
		}).map(([red, , blue]) => red - blue)`, &red)
		if red[1] <= red[0] {
			return fmt.Errorf("the halves' reds are %v", red)
		}
		return nil
	})

	b.Type(".heatmap-plot", kb.ArrowDown)
	b.AwaitText(".heatmap-tooltip", "(first)")
	b.Type(".heatmap-plot", kb.ArrowDown)
	b.AwaitText(".heatmap-tooltip", "(last)")

	require.NoError(t, tables.Merge(t.Context(), "events", []byte("<m>\x00")))
	b.Await(".heatmap-plot .merge")

	b.Go("#/regions?table=events&compare=absent")
	b.AwaitText(".regions-changes", `Merged at <m>\x00`)
	b.AwaitText(".state", "There is no table named absent")
}

func TestBrowserShowsCardinality(t *testing.T) {
	t.Parallel()
	server := serveHosts(t, "web1;=1+1", awkwardHost)
	server.Telnet(fmt.Sprintf("put load %d many host=<i>\n", time.Now().Unix()))
	b := harness.NewBrowser(t, server.Address)

	b.Open("#/cardinality?view=refused")
	b.AwaitText(".refusals td", "many host=<i>")
	b.Click("[value=churn]")
	b.AwaitText("tbody tr", "load22")
	b.Click("[value=largest]")
	b.AwaitText("td a", "host="+awkwardHost)

	require.Contains(t, string(b.Download(".cardinality-grid > :nth-child(3) [title='Download CSV']")), `"host=web1;'=1+1",1`)

	// Every link leads to a query with an answer.
	var queries []string
	b.Eval(`[...document.querySelectorAll("td a")].map(a => new URLSearchParams(a.hash.split("?")[1]).get("expr"))`, &queries)
	require.Len(t, queries, 8)
	for _, query := range queries {
		require.Contains(t, server.OK("GET", "/api/v1/query?query="+url.QueryEscape(query), ""), `"value"`, query)
	}
}
