package e2e_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
	"github.com/halitedb/halite/internal/tlsfiles/tlstest"
)

// inEditor is the root of the PromQL editor's elements, in JavaScript.
const inEditor = `document.querySelector(".editor").shadowRoot`

// chartHasLines holds once the canvas has coloured pixels, since its axes and grid are nearly grey.
const chartHasLines = `[...document.querySelectorAll(".chart canvas")].some(c =>
	new Uint32Array(c.getContext("2d").getImageData(0, 0, c.width, c.height).data.buffer)
		.filter(abgr => abgr >>> 24 > 128 && Math.abs((abgr & 255) - (abgr >> 16 & 255)) > 80).length > 500)`

// recentSeries has a point in each of the last so many minutes. Its labels are names and values in turn.
func recentSeries(minutes int, value func(minute int) float64, labels ...string) (s prompb.TimeSeries) {
	for i := 0; i < len(labels); i += 2 {
		s.Labels = append(s.Labels, prompb.Label{Name: labels[i], Value: labels[i+1]})
	}
	for minute := range minutes {
		at := time.Now().Add(time.Duration(minute-minutes) * time.Minute)
		s.Samples = append(s.Samples, prompb.Sample{Timestamp: at.UnixMilli(), Value: value(minute)})
	}
	return s
}

func TestBrowserExplores(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, t.TempDir())
	b := harness.NewBrowser(t, server.Address)
	b.Open("")
	b.AwaitText(".state", "There are no metrics yet")

	b.Expect("inline script")
	var ran bool
	b.Eval(`document.head.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})), window.ran === true`, &ran)
	require.False(t, ran, "an inline script ran")

	const markup = `<img src=x onerror=alert(1)>`
	formulas := []string{`=HYPERLINK("x","y")`, "+1", "-1", "@SUM(1)", " =1", "a;=1", "a\n=1", "\t=1"}
	var series []prompb.TimeSeries
	for i, host := range []string{"web1", "web2", "web3", "db1"} {
		load := func(minute int) float64 { return float64(10*i + minute*(i+3)%17) }
		series = append(series, recentSeries(60, load, "__name__", "cpu_load", "host", host))
	}
	minusTwo := func(int) float64 { return -2 }
	for _, text := range append(formulas, markup) {
		series = append(series, recentSeries(1, minusTwo, "__name__", "odd", "=key", text))
	}
	for i := range 201 {
		series = append(series, recentSeries(3, func(int) float64 { return float64(i) }, "__name__", "many", "n", fmt.Sprint(i)))
	}
	series = append(series, recentSeries(1, minusTwo, "__name__", "sys.temp.max"), recentSeries(1, minusTwo, "__name__", "Inf"))
	require.NoError(t, server.RemoteWrite(series))

	// A query is completed and run from the keyboard, and its view survives a reload.
	b.Reload()
	b.AwaitText(".metrics", "cpu_load")
	b.Press("cpu_l")
	b.AwaitTrue(inEditor + `.querySelector(".cm-tooltip-autocomplete")?.textContent.includes("cpu_load")`)
	b.Press("oad" + kb.Enter)
	b.AwaitText(".summary", "4 series")
	b.Click(`.legend [title*="web1"]`)
	b.Reload()
	b.AwaitText(".legend [aria-pressed=true]", `cpu_load{host="web1"}`)
	b.AwaitTrue(chartHasLines)
	b.Type(".chart [tabindex]", kb.ArrowLeft)
	b.AwaitText(".tooltip", "cpu_load")

	// Dragging zooms in, and Back undoes it.
	b.Point(500, 450)
	b.Drag(500, 800, 450)
	b.AwaitTrue(`location.hash.match(/range=(\d+)-(\d+)/)?.slice(1).reduce((start, end) => end - start < 20 * 60e3)`)
	b.Eval("history.back()", nil)
	b.AwaitTrue(`document.querySelector(".time-picker select").value == "1h"`)

	// A name with dots is completed as the selector that it needs.
	b.Go("#/explore?view=table")
	b.Await(".metrics")
	b.Click(".editor")
	b.Press("sys.te")
	b.AwaitTrue(inEditor + `.querySelector(".cm-completionMatchedText")?.textContent == "sys.te"`)
	b.Press(kb.Tab + kb.Enter)
	b.AwaitText("td", "sys.temp.max")

	// A link quotes a name that PromQL would read as a number.
	b.Go("#/explore?view=table")
	b.Click(".metrics [title=Inf]")
	b.AwaitText("td:last-child", "-2")

	b.Expect("400")
	b.Go("#/explore?expr=rate(cpu_load)")
	b.AwaitText("[role=alert]", "expected type range vector")
	b.AwaitTrue(inEditor + `.querySelector(".cm-lintRange-error")`)

	b.Go("#/explore?expr=later&view=table&refresh=1s")
	b.AwaitText(".state", "No data")
	require.NoError(t, server.RemoteWrite([]prompb.TimeSeries{recentSeries(1, minusTwo, "__name__", "later")}))
	b.AwaitText("td", "later")

	b.Go("#/explore?expr=many")
	b.AwaitText(".chart .notice", "200 of 201 series")
	b.Click("button[value=table]")
	b.Click("th:last-child button")
	b.AwaitText("tr:first-child td:last-child", "200")
	b.Reload()
	b.AwaitText("tr:first-child td:last-child", "200")

	b.Go("#/explore?expr=cpu_load/0")
	b.AwaitText(".notice", "4 series cannot be drawn")

	b.Go("#/explore?language=opentsdb")
	b.Type("[name=metric]", "cpu_")
	b.AwaitTrue(`document.querySelector(".metric option[value=cpu_load]")`)
	b.Type("[name=metric]", "load")
	b.Click("[name=add-filter]")
	b.Type("[name=tag]", "host")
	b.AwaitTrue(`document.querySelector(".value option[value=db1]")`)
	b.Type("[name=value]", kb.Home+"web"+kb.Enter)
	b.AwaitText(".summary", "3 series")
	b.Reload()
	b.AwaitText(".summary", "3 series")
	b.AwaitTrue(chartHasLines)

	// Labels stay text, in the page and in a spreadsheet.
	b.Go("#/explore?expr=odd")
	b.AwaitText(".legend", markup)
	b.AwaitTrue(`!document.querySelector("main img")`)
	b.Click("button[value=table]")
	b.AwaitText("td", markup)
	b.AwaitTrue(`!document.querySelector("main img")`)
	rows, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(b.Download("[name=csv]"), []byte("\ufeff")))).ReadAll()
	require.NoError(t, err)
	require.Equal(t, []string{"time", "__name__", "'=key", "value"}, rows[0])
	var texts []string
	for _, row := range rows[1:] {
		require.Equal(t, "-2", row[3], "a number stays one")
		texts = append(texts, row[2])
	}
	require.ElementsMatch(t, []string{`'=HYPERLINK("x","y")`, "'+1", "'-1", "'@SUM(1)", "' =1", "a;'=1", "a\n'=1", "\t'=1", markup}, texts)
}

func TestBrowserSignsInOverTLS(t *testing.T) {
	t.Parallel()
	const password = "pässword ✓ 1"
	authority := tlstest.NewAuthority(t)
	own := authority.Issue("server")
	server := harness.Serve(t, t.TempDir(), "--tls-cert", own.Cert, "--tls-key", own.Key)
	sh := terminal{t: t, addr: server.Address}
	tokenFile := filepath.Join(t.TempDir(), "token")
	token := strings.TrimSpace(sh.ok("user", "add", "root", "--token", "--ca-cert", authority.File))
	require.NoError(t, os.WriteFile(tokenFile, []byte(token), 0o600))
	_, said, status := sh.run(password+"\n", "user", "add", "ann", "--token-file", tokenFile, "--ca-cert", authority.File)
	require.Zero(t, status, said)

	b := harness.NewBrowser(t, "https://"+server.Address)
	b.Expect("401")
	b.Expect("403")
	b.Open("#/explore?expr=6*7&view=table")
	b.Type("[name=user]", "ann")
	b.Type("[name=password]", password[:len(password)-1]+kb.Enter)
	b.Await(".sign-in [role=alert]")
	b.Type("[name=password]", "1"+kb.Enter)
	b.AwaitText(".results [role=alert]", "ann lacks R")

	b.Click("[name=sign-out]")
	b.Click("button[value=token]")
	b.Type("[name=token]", token+kb.Enter)
	b.AwaitText("td", "42")
	b.Reload()
	b.AwaitText("td", "42")
}
