package e2e_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestOtherOriginsAreRefused(t *testing.T) {
	t.Parallel()
	const (
		browser = "User-Agent: Mozilla/5.0"
		point   = `{"metric":"m","timestamp":1700000000,"value":1,"tags":{"a":"b"}}`
		line    = "\nput m 1700000000 1 a=b\n"
	)
	halite := harness.Serve(t, t.TempDir(), "--allow-host", "metrics.example")

	for _, page := range [][]string{
		{browser, "Origin: http://other.example", "Content-Type: text/plain"}, // a form
		{browser, "Sec-Fetch-Site: cross-site"},                               // a script element
		{browser, "Host: other.example"},                                      // rebinding
	} {
		for _, request := range [][3]string{
			{"POST", "/api/put", point},
			{"POST", "/api/v1/write"},
			{"POST", "/api/admin/compact"},
			{"POST", "/", line},
			{"GET", "/api/v1/labels"},
			{"GET", "/api/query?start=1&m=sum:m"},
			{"GET", "/metrics"},
		} {
			require.Equal(t, 403, halite.Do(request[0], request[1], request[2], page...).Status, "%v with %v", request, page)
		}
	}

	// A page may choose its method, and one in lower case looks like a telnet command.
	answer, err := io.ReadAll(halite.Dial(fmt.Sprintf(
		"patch / HTTP/1.1\r\nHost: other.example\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(line), line)))
	require.NoError(t, err)
	require.Contains(t, string(answer), "403 Forbidden")
	require.Empty(t, halite.Vector("m", 1700000000_000))

	halite.OK("POST", "/api/put", point, browser, "Host: metrics.example", "Origin: http://metrics.example")
	require.Len(t, halite.Vector("m", 1700000000_000), 1)
}
