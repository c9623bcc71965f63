package info

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/query/promadmin"
)

func TestWhatIsLeftOutNamesItsAlternative(t *testing.T) {
	url := httpkittest.Serve(t, append(leftOutRoutes(), promadmin.New(nil, promadmin.Options{}).Routes()...)...)
	for path, want := range map[string]string{
		"/api/search/tsmeta":          "/api/search/lookup",
		"//api/search/tsuids/?q=a":    "/api/search/lookup", // from a base URL that ends in a slash
		"/api/search/annotation":      "/api/annotation",
		"/api/v1/admin/tsdb/snapshot": "halite backup",
	} {
		resp, err := http.Post(url+path, "", nil)
		require.NoError(t, err)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, http.StatusNotImplemented, resp.StatusCode, path)
		require.Contains(t, string(body), want)
	}
}
