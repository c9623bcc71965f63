package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/internal/auth"
)

func TestBeyondLoopbackNeedsUsersOrNoAuth(t *testing.T) {
	files := storage.NewMemory()
	// Nothing is bound: the server is only told where its doors would be.
	open := func(security Security, then func(*server), addresses ...string) error {
		s := newUnboundServer(t, Options{Security: security, SaltBuckets: 1})
		for _, address := range addresses {
			s.noteBound(net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)))
		}
		if err := s.open(t.Context(), files); err != nil {
			return err
		}
		then(s)
		return s.close()
	}
	isOpen := func(want bool) func(*server) {
		return func(s *server) {
			conn, _ := net.Pipe()
			require.Equal(t, want, second(s.gate.IdentifyConn(conn)) == nil)
		}
	}
	for _, address := range []string{"0.0.0.0:4242", "[::]:4242", "192.0.2.1:9090"} {
		err := open(Security{}, nil, "127.0.0.1:1", address)
		require.ErrorContains(t, err, address)
		require.ErrorContains(t, err, `"halite user add --data DIR NAME", or choose --no-auth`)
	}
	require.NoError(t, open(Security{}, isOpen(true), "127.0.0.1:1", "[::1]:1"))
	require.NoError(t, open(Security{NoAuth: true}, isOpen(true), "0.0.0.0:1"))

	require.NoError(t, open(Security{}, func(s *server) {
		require.NoError(t, second(s.users.Apply(t.Context(), auth.Change{Op: auth.Add, User: "root", AddToken: "t"})))
	}))
	require.NoError(t, open(Security{}, isOpen(false), "127.0.0.1:1"))
	require.NoError(t, open(Security{}, isOpen(false), "0.0.0.0:1"))
	require.NoError(t, open(Security{NoAuth: true}, isOpen(false), "0.0.0.0:1"))
}

func TestChangesReachOpenConnections(t *testing.T) {
	s := startSecured(t)
	telnet, thrift := s.dial("writer", ""), s.dial("guest", "thrift")
	replies := bufio.NewReader(telnet)
	put := func() verdict {
		fmt.Fprint(telnet, "put m 1700000000 1 k=v\nhelp\n")
		reply, err := replies.ReadString('\n')
		require.NoError(t, err)
		return verdictOfText(reply)
	}
	require.Equal(t, letIn, put())
	s.change(auth.Change{Op: auth.Update, User: "writer", Metrics: new(access.Read)})
	require.Equal(t, forbidden, put())
	require.Error(t, second(io.ReadAll(replies)), "an orderly close would say that the point is stored")

	require.Equal(t, letIn, verdictOfText(callThrift(t, thrift, "getTableNames", nil)))
	s.change(auth.Change{Op: auth.Remove, User: "guest"})
	require.Equal(t, unknown, verdictOfText(callThrift(t, thrift, "getTableNames", nil)))
}

func TestPlainConnectionsToPortsWithTLS(t *testing.T) {
	s := startSecured(t, auth.Trust{Range: netip.MustParsePrefix("10.0.0.0/8"), User: "admin"})
	require.Contains(t, s.telnet(plain, "version"), "needs TLS")
	require.Contains(t, callThrift(t, s.dial(plain, "thrift"), "getTableNames", nil), "needs TLS")

	s = startSecured(t,
		auth.Trust{Range: netip.MustParsePrefix("127.0.0.1/32"), User: "writer"},
		auth.Trust{Range: netip.MustParsePrefix("127.0.0.0/8"), User: "admin"})
	require.Empty(t, s.telnet(plain, "put m 1700000000 1 k=v"))
	require.Contains(t, s.telnet(plain, "stats"), "user writer lacks R")
	require.Contains(t, s.telnet("reader", "stats"), "tsd.", "a certificate wins over a range")
	require.Contains(t, callThrift(t, s.dial(plain, "thrift"), "getTableNames", nil), "tsdb")
	require.Equal(t, unknown, s.tryHTTP("nobody", "", "POST", "/api/put", ""), "a range counts for nothing over HTTP")

	for _, door := range []string{"", "rest"} {
		response := exchange(t, s.dial(plain, door), "GET /version HTTP/1.1\r\nHost: localhost\r\n\r\n")
		require.Equal(t, http.StatusBadRequest, response, door)
	}
}

// exchange returns the status of the answer to some text.
func exchange(t *testing.T, conn net.Conn, request string) int {
	require.NoError(t, second(io.WriteString(conn, request)))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestStrangerIsRefusedBeforeItsBodyArrives(t *testing.T) {
	s := startSecured(t)
	for _, door := range []string{"", "rest"} {
		start := "POST /api/put HTTP/1.1\r\nHost: localhost\r\nContent-Length: 60000000\r\n\r\n" + strings.Repeat(" ", 9000)
		require.Equal(t, http.StatusUnauthorized, exchange(t, s.dial("nobody", door), start), door)
	}
}

// A browser sends its client certificate for any page, so no door may go by that alone.
func TestPagesOfOtherOriginsCannotUseACertificate(t *testing.T) {
	s := startSecured(t)
	const request = "POST /api/put HTTP/1.1\r\nHost: localhost\r\nOrigin: https://example.com\r\nContent-Length: 24\r\n\r\n\nput m 1700000000 1 k=v\n"
	require.Equal(t, http.StatusForbidden, exchange(t, s.dial("admin", ""), request))
	require.Equal(t, http.StatusForbidden, exchange(t, s.dial("admin", "rest"), request))
	thrift := s.dial("admin", "thrift")
	require.NoError(t, second(io.WriteString(thrift, request)))
	answer, _ := io.ReadAll(thrift) // closed or reset
	require.Empty(t, answer)
	require.Equal(t, http.StatusOK, exchange(t, s.dial("admin", ""), "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"))
}

func TestGetChangesNothing(t *testing.T) {
	s := startSecured(t)
	require.Empty(t, s.telnet("admin", "put m 1700000000 1 k=v"))
	commits := func() string {
		_, metrics := s.request("admin", "", "GET", "/metrics", "")
		return regexp.MustCompile(`\nhalite_store_commits_total .*`).FindString(metrics)
	}
	before := commits()
	require.NotEmpty(t, before)
	for _, path := range []string{
		"/api/dropcaches", "/api/uid/assign?metric=new", "/api/uid/tsmeta?m=new{k=v}&create=true", "/api/v1/write", "/api/put",
		"/api/query?start=1&m=sum:m&method_override=delete", "/api/annotation?start_time=1&description=d&method_override=post",
		"/api/v1/admin/tsdb/delete_series?match[]=m", "/api/admin/compact", "/api/admin/backup",
	} {
		status, answer := s.request("admin", "", "GET", path, "")
		require.Equal(t, http.StatusMethodNotAllowed, status, "%s: %s", path, answer)
	}
	s.request("admin", "", "GET", "/api/query?start=1&m=sum:m&delete=true", `{"delete":true}`)
	require.Equal(t, before, commits())
}

func TestAnEditShowsNothingToWhoMayNotRead(t *testing.T) {
	s := startSecured(t)
	post := func(role, path, body string) string {
		status, answer := s.request(role, "", "POST", path, body)
		require.Less(t, status, 300, answer)
		return answer
	}
	post("admin", "/api/uid/assign", `{"metric":["secret"],"tagk":["k"],"tagv":["v"]}`)
	post("admin", "/api/annotation", `{"startTime":1700000000,"description":"secret"}`)
	for _, edit := range [][2]string{
		{"/api/annotation", `{"startTime":1700000000,"notes":%q}`},
		{"/api/annotation/bulk", `[{"startTime":1700000000,"notes":"bulk %s"}]`},
		{"/api/uid/uidmeta", `{"uid":"000001","type":"metric","notes":%q}`},
	} {
		require.Contains(t, post("admin", edit[0], fmt.Sprintf(edit[1], "first")), "secret")
		require.Empty(t, post("writer", edit[0], fmt.Sprintf(edit[1], "second")), edit[0])
	}
	_, stored := s.request("reader", "", "GET", "/api/annotation?start_time=1700000000", "")
	require.Contains(t, stored, "bulk second")
}

func TestFiguresNameNoTableThatTheirReaderCannotList(t *testing.T) {
	s := startSecured(t)
	require.NoError(t, s.tables["admin"].CreateTable(t.Context(), schemaOf("layoffs")))
	for _, path := range []string{"/metrics", "/api/stats"} {
		_, figures := s.request("reader", "", "GET", path, "")
		require.Contains(t, figures, "tsdb_index")
		require.False(t, regexp.MustCompile("layoffs|hbase").MatchString(figures), path)
	}
}
