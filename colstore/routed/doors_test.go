package routed_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/rest"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/shell"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
)

func TestDescribeGathersFromTheOwners(t *testing.T) {
	w, ctx := newWorld(t, 3, clustertest.Options{}), t.Context()
	require.NoError(t, w.doors[0].CreateTable(ctx, schema("t"), keys("b")...))
	w.Move("t", []byte("a"), w.Nodes[2])
	w.Move("t", []byte("b"), w.Nodes[1])
	require.NoError(t, w.doors[0].Mutate(ctx, "t", put("a", "q", "1"), put("b", "q", "2"), put("c", "q", "3")))
	require.NoError(t, w.doors[0].Do(ctx, "t", service.Flush))

	client, err := remote.Dial(httpkittest.Serve(t, remote.Routes(w.doors[0])...))
	require.NoError(t, err)
	defer client.Close()
	d, err := client.Describe(ctx, "t")
	require.NoError(t, err)
	require.Equal(t, []string{address(w.Nodes[2]), address(w.Nodes[1])}, d.Owners)
	require.Equal(t, []int64{1, 2}, []int64{d.Regions[0].Writes, d.Regions[1].Writes})
	require.Equal(t, 2, d.Sizes[0].Files)
	require.Zero(t, d.Sizes[0].MemstoreBytes)

	nodes, err := client.Nodes(ctx)
	require.NoError(t, err)
	require.ElementsMatch(t, []string{address(w.Nodes[0]), address(w.Nodes[1]), address(w.Nodes[2])}, nodes)

	url := serveREST(t, w.doors[0])
	_, body := get(t, url+"/t/regions")
	require.Regexp(t, fmt.Sprintf(`"location":%q.*"location":%q`, d.Owners[0], d.Owners[1]), body)
	_, body = get(t, url+"/status/cluster")
	require.Contains(t, body, fmt.Sprintf(`"name":%q`, address(w.Nodes[0])))
	require.Equal(t, 3, strings.Count(body, "startCode"))

	script := runShell(t, client, "status 'simple'", "list_regions 't'")
	require.Contains(t, script, "2 backup masters, 3 servers, 0 dead, 0.6667 average load")
	require.Equal(t, []int{1, 2}, []int{strings.Count(script, address(w.Nodes[0])), strings.Count(script, address(w.Nodes[1]))})
}

func TestANodeWithoutItsLeaseAnswers503(t *testing.T) {
	w, ctx := newWorld(t, 2, clustertest.Options{}), t.Context()
	require.NoError(t, w.doors[0].CreateTable(ctx, schema("t")))
	w.Nodes[1].Kill()

	response, _ := get(t, serveREST(t, w.doors[1])+"/t/row")
	require.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
	require.Equal(t, "1", response.Header.Get("Retry-After"))

	client, err := remote.Dial(httpkittest.Serve(t, remote.Routes(w.doors[1])...))
	require.NoError(t, err)
	defer client.Close()
	_, err = client.Tables(ctx)
	require.ErrorIs(t, err, colstore.ErrUnavailable)
	err = client.Mutate(ctx, "t", put("a", "q", "1"))
	require.ErrorIs(t, err, colstore.ErrUnavailable)
	require.NotErrorIs(t, err, colstore.ErrInDoubt)
}

func address(n *clustertest.Node) string { return cluster.Address(n.Run()) }

func serveREST(t *testing.T, svc service.Service) string {
	gateway := rest.New(svc, rest.Options{})
	t.Cleanup(gateway.Close)
	return httpkittest.Serve(t, httpkit.Route{Methods: []string{http.MethodGet}, Path: "/{path:*}", Handler: gateway.ServeHTTP})
}

type answer struct {
	StatusCode int
	Header     http.Header
}

func get(t *testing.T, url string) (answer, string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	request.Header.Set("Accept", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response.StatusCode, response.Header}, string(body)
}

func runShell(t *testing.T, svc service.Service, lines ...string) string {
	var output strings.Builder
	err := shell.New(svc, shell.Options{Stdout: &output, Stderr: &output}).RunScript(t.Context(), func() (line string, _ error) {
		if len(lines) == 0 {
			return "", io.EOF
		}
		line, lines = lines[0], lines[1:]
		return line, nil
	})
	require.NoError(t, err, output.String())
	return output.String()
}

func TestMaxSizeCountsTheRowsOfAllOwners(t *testing.T) {
	w, ctx := newWorld(t, 3, clustertest.Options{}), t.Context()
	require.NoError(t, w.doors[0].CreateTable(ctx, schema("t"), keys("b")...))
	w.Move("t", []byte("a"), w.Nodes[2])
	w.Move("t", []byte("b"), w.Nodes[1])
	require.NoError(t, w.doors[0].Mutate(ctx, "t", put("a", "q", "1"), put("b", "q", "2")))
	large := strings.Repeat("v", 1<<20) // for which the owners are asked in turn
	require.NoError(t, w.doors[0].Mutate(ctx, "t", put("aa", "q", large), put("bb", "q", large)))
	for size, want := range map[int]error{2<<20 + 203: colstore.ErrTooLarge, 2<<20 + 204: nil} {
		_, err := w.doors[0].Get(ctx, "t", service.Read{Selection: colstore.Selection{MaxSize: size}}, keys("aa", "bb")...)
		require.ErrorIs(t, err, want, size)
	}
	for size, want := range map[int]error{102: colstore.ErrTooLarge, 205: colstore.ErrTooLarge, 206: nil} {
		_, err := w.doors[0].Get(ctx, "t", service.Read{Selection: colstore.Selection{MaxSize: size}}, keys("a", "b")...)
		require.ErrorIs(t, err, want, size)
	}
}
