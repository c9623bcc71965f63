package server

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/rest"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/thrift"
	"github.com/halitedb/halite/dashboards"
)

// roles is a set of the names in everyRole. The reader, writer and keeper have R, W and
// A on metrics and on the table t; the guest has no right, and the admin has all.
type roles string

const (
	anyone   roles = "nobody " + users
	users    roles = "guest " + grantees
	grantees roles = "reader writer keeper admin"
	readers  roles = "reader admin"
	writers  roles = "writer admin"
	keepers  roles = "keeper admin"
	admins   roles = "admin"
)

var everyRole = strings.Fields(string(anyone))

// httpRows are "METHODS PATH", and a body if the answer depends on one. A new route needs a line.
var httpRows = map[roles]string{
	anyone: `
		GET,HEAD /-/ready
		GET,HEAD /-/healthy
		POST,PUT /api/v1/admin/tsdb/snapshot
		GET,POST,PUT,DELETE /q
		GET,POST,PUT,DELETE /api/tree
		GET,POST,PUT,DELETE /api/tree/{rest:*}
		GET,POST,PUT,DELETE /api/rollup
		GET,POST,PUT,DELETE /api/histogram
		GET,POST,PUT,DELETE /api/uid/rename
		GET,POST,PUT,DELETE /api/search/tsmeta
		GET,POST,PUT,DELETE /api/search/tsmeta_summary
		GET,POST,PUT,DELETE /api/search/tsuids
		GET,POST,PUT,DELETE /api/search/uidmeta
		GET,POST,PUT,DELETE /api/search/annotation
		GET,POST,PUT,DELETE /api/stats/threads
		GET,POST,PUT,DELETE /api/stats/query
		GET,POST,PUT,DELETE /api/stats/region_clients`,
	readers: `
		GET,HEAD /api/dashboards
		GET,HEAD /api/dashboards/{id}
		GET,HEAD /api/status/refusals
		GET,HEAD /api/status/churn
		GET,POST /api/v1/query
		GET,POST /api/v1/query_range
		GET,POST /api/v1/query_exemplars
		GET,POST /api/v1/format_query
		GET,POST /api/v1/series
		GET,POST /api/v1/labels
		GET,POST /api/v1/label/{name}/values
		GET,POST /api/v1/metadata
		GET,POST /api/v1/status/tsdb
		GET,POST /api/v1/status/buildinfo
		GET,POST /api/v1/status/runtimeinfo
		GET,POST /api/v1/status/flags
		GET /api/v1/status/retention
		GET,POST /api/v1/rules
		GET,POST /api/v1/alerts
		GET,POST /api/v1/alertmanagers
		GET,POST /api/v1/scrape_pools
		GET,POST /api/v1/targets
		GET,POST /api/v1/targets/metadata
		POST /api/v1/read
		GET,POST /federate
		GET /api/export
		GET,HEAD /metrics
		GET,POST /api/query
		GET,POST /api/query/last
		GET /api/query/gexp
		POST /api/query/exp
		GET,POST /api/suggest
		GET,POST /api/search/lookup
		GET /api/annotation
		GET /api/annotations
		GET /api/uid/uidmeta
		GET /api/uid/tsmeta
		GET,HEAD,POST /api/aggregators
		GET,HEAD,POST /api/config
		GET,HEAD,POST /api/config/filters
		GET,HEAD,POST /api/version
		GET,HEAD,POST /api/stats
		GET,HEAD,POST /api/stats/jvm`,
	writers: `
		GET,POST /api/v1/write
		POST /api/put
		POST /api/import
		PUT,DELETE /api/dashboards/{id}
		POST,PUT /api/annotation
		POST,PUT /api/annotation/bulk
		GET,POST /api/uid/assign
		POST,PUT /api/uid/uidmeta
		POST,PUT /api/uid/tsmeta`,
	keepers: `
		POST,PUT /api/v1/admin/tsdb/delete_series
		POST,PUT /api/v1/admin/tsdb/clean_tombstones
		DELETE /api/annotation
		DELETE /api/annotation/bulk
		DELETE /api/uid/uidmeta
		DELETE /api/uid/tsmeta`,
	admins: `
		POST,DELETE /api/query {"delete":true,"start":1,"queries":[{"metric":"m","aggregator":"sum"}]}
		POST,DELETE /api/dropcaches
		POST /api/admin/compact
		POST /api/admin/backup
		GET,HEAD /api/admin/regions
		GET,HEAD /api/admin/heatmap
		GET,HEAD /api/admin/cluster
		GET,POST /api/admin/users
		GET,HEAD /debug/pprof/{profile:*}`,
}

var telnetRows = map[string]roles{
	"exit": anyone, "help": users, "version": users, "stats": readers, "dropcaches": admins,
	"put m 1700000000 1 k=v": writers, "rollup": writers, "histogram": writers,
}

// restRows are "METHODS RESOURCE PATH [BODY]". A scanner is its opener's, so others find none.
var restRows = map[roles]string{
	users: `
		GET tableList /
		GET gatewayVersion /version
		GET clusterVersion /version/cluster
		GET clusterStatus /status/cluster
		GET namespaceList /namespaces
		GET,PUT oneNamespace /namespaces/default
		GET namespaceTables /namespaces/default/tables
		GET,DELETE oneScanner /t/scanner/1`,
	grantees: `
		GET tableExistence /t/exists
		GET tableSchema /t/schema
		GET tableRegions /t/regions`,
	readers: `
		GET tableRows /t/r
		GET multiget /t/multiget?row=r
		PUT,POST newScanner /t/scanner {}`,
	writers: `
		PUT,POST tableRows /t/r {"Row":[{"key":"cg==","Cell":[{"column":"Zjpx","$":"dg=="}]}]}
		DELETE tableRows /t/r`,
	keepers: `
		PUT,POST tableSchema /t/schema {"ColumnSchema":[{"name":"f"}]}
		DELETE tableSchema /t/schema`,
	admins: `
		POST,DELETE oneNamespace /namespaces/n`,
}

var (
	thriftPut       = record{false, "f:q", "v"}
	thriftIncrement = record{"t", "r", "f:n", int64(1)}
	thriftTime      = int64(5)
)

// thriftRows have the arguments of the methods that they name.
var thriftRows = []struct {
	allowed   roles
	methods   string
	arguments record
}{
	{users, "getTableNames", nil},
	{users, "scannerGet scannerGetList scannerClose", record{int32(1)}},
	{grantees, "isTableEnabled getColumnDescriptors getTableRegions", record{"t"}},
	{readers, "get getVer", record{"t", "r", "f:q"}},
	{readers, "getVerTs", record{"t", "r", "f:q", thriftTime}},
	{readers, "getRow getRowWithColumns scannerOpen scannerOpenWithStop scannerOpenWithPrefix", record{"t", "r"}},
	{readers, "getRowTs", record{"t", "r", thriftTime}},
	{readers, "getRowWithColumnsTs scannerOpenTs", record{"t", "r", list{"f"}, thriftTime}},
	{readers, "getRows getRowsWithColumns", record{"t", list{"r"}}},
	{readers, "getRowsTs", record{"t", list{"r"}, thriftTime}},
	{readers, "getRowsWithColumnsTs", record{"t", list{"r"}, list{"f"}, thriftTime}},
	{readers, "scannerOpenWithScan", record{"t", record{}}},
	{readers, "scannerOpenWithStopTs", record{"t", "r", "s", list{"f"}, thriftTime}},
	{writers, "mutateRow", record{"t", "r", list{thriftPut}}},
	{writers, "mutateRowTs", record{"t", "r", list{thriftPut}, thriftTime}},
	{writers, "mutateRows", record{"t", list{record{"r", list{thriftPut}}}}},
	{writers, "mutateRowsTs", record{"t", list{record{"r", list{thriftPut}}}, thriftTime}},
	{writers, "deleteAll", record{"t", "r", "f:q"}},
	{writers, "deleteAllTs", record{"t", "r", "f:q", thriftTime}},
	{writers, "deleteAllRow", record{"t", "r"}},
	{writers, "deleteAllRowTs", record{"t", "r", thriftTime}},
	{writers, "increment", record{thriftIncrement}},
	{writers, "incrementRows", record{list{thriftIncrement}}},
	{keepers, "compact majorCompact enableTable disableTable deleteTable", record{"t"}},
	{admins, "createTable", record{"u", list{record{"f:"}}}},
	// These show what is stored, and so need both R and W.
	{admins, "checkAndPut", record{"t", "r", "f:q", nil, "v", thriftPut}},
	{admins, "atomicIncrement", thriftIncrement},
	{admins, "append", record{record{"t", "r", list{"f:q"}, list{"v"}}}},
}

type remoteRow struct {
	allowed roles
	calls   string
	do      func(*remote.Client) error
}

// remoteRows are the calls behind the shell and the Go client.
func remoteRows(ctx context.Context) []remoteRow {
	type client = *remote.Client
	put := colstore.NewMutation([]byte("r")).Put("f", []byte("q"), []byte("v"))
	return []remoteRow{
		{users, "namespaces", func(c client) error { return second(c.Namespaces(ctx)) }},
		{users, "nodes", func(c client) error { return second(c.Nodes(ctx)) }},
		{users, "tables", func(c client) error { return second(c.Tables(ctx)) }},
		{users, "snapshots", func(c client) error { return second(c.Snapshots(ctx)) }},
		{users, "whoami", func(c client) error { return second(c.WhoAmI(ctx)) }},
		{users, "grants", func(c client) error { return second(c.Grants(ctx)) }},
		{grantees, "describe", func(c client) error { return second(c.Describe(ctx, "t")) }},
		{grantees, "outline", func(c client) error { return second(c.Outline(ctx, "t")) }},
		{readers, "get", func(c client) error { return second(c.Get(ctx, "t", service.Read{}, put.Row)) }},
		{readers, "get", func(c client) error { return second(c.Get(ctx, "tsdb_index", service.Read{}, put.Row)) }},
		{"", "get", func(c client) error { return second(c.Get(ctx, "hbase:users", service.Read{}, []byte("users"))) }},
		{readers, "scan", func(c client) error {
			cells, err := c.Scan(ctx, "t", service.Scan{})
			if err != nil {
				return err
			}
			defer cells.Close()
			cells.Next()
			return cells.Err()
		}},
		{writers, "mutate", func(c client) error { return c.Mutate(ctx, "t", put) }},
		{writers, "apply", func(c client) error { return second(c.Apply(ctx, "t", nil, put)) }},
		{admins, "load load-add load-commit", func(c client) error {
			load, err := c.Load(ctx, "t")
			if err != nil {
				return err
			}
			defer load.Close()
			return errors.Join(load.Add(ctx, put), load.Commit(ctx))
		}},
		{keepers, "alter", func(c client) error { return c.Alter(ctx, schemaOf("t"), schemaOf("t")) }},
		{keepers, "do", func(c client) error { return c.Do(ctx, "t", service.Flush) }},
		{keepers, "split", func(c client) error { return c.Split(ctx, "t", put.Row) }},
		{keepers, "merge", func(c client) error { return c.Merge(ctx, "t", put.Row) }},
		{keepers, "snapshot", func(c client) error { return c.Snapshot(ctx, "t", "s") }},
		{admins, "clone", func(c client) error { return c.Clone(ctx, "s", "clone") }},
		{keepers, "restore", func(c client) error { return c.Restore(ctx, "s") }},
		{keepers, "delete-snapshot", func(c client) error { return c.DeleteSnapshot(ctx, "s") }},
		{keepers, "grant", func(c client) error { return c.Grant(ctx, access.Grant{Grantee: "@g", Scope: access.Table("t")}) }},
		{"", "snapshot", func(c client) error { return c.Snapshot(ctx, "hbase:users", "s") }},
		{admins, "create-table", func(c client) error { return c.CreateTable(ctx, schemaOf("u")) }},
		{admins, "create-namespace", func(c client) error { return c.CreateNamespace(ctx, "n") }},
		{admins, "drop-namespace", func(c client) error { return c.DropNamespace(ctx, "n") }},
		{admins, "add-labels", func(c client) error { return c.AddLabels(ctx, "l") }},
		{admins, "labels", func(c client) error { return second(c.Labels(ctx)) }},
		{admins, "set-auths", func(c client) error { return c.SetAuths(ctx, "@g", "l") }},
		{admins, "clear-auths", func(c client) error { return c.ClearAuths(ctx, "@g", "l") }},
		{admins, "auths", func(c client) error { return second(c.Auths(ctx, "@g")) }},
	}
}

func second[T any](_ T, err error) error { return err }

// A verdict is how a door took a caller.
type verdict string

const (
	letIn     verdict = "let in" // whether or not the request then made sense
	unknown   verdict = "not authenticated"
	forbidden verdict = "denied"
)

var placeholder = regexp.MustCompile(`\{.*\}`)

func TestEveryRouteAsEveryRole(t *testing.T) {
	s := startSecured(t)
	listed := map[string]bool{}
	f := func(route string, allowed roles, try func(role string) verdict) {
		t.Helper()
		listed[route] = true
		s.prepareTable()
		for _, role := range everyRole {
			want := forbidden
			if slices.Contains(strings.Fields(string(allowed)), role) {
				want = letIn
			} else if role == "nobody" {
				want = unknown
			}
			assert.Equal(t, want, try(role), "%s as %s", route, role)
		}
	}
	eachLine := func(rows map[roles]string, visit func(allowed roles, method string, fields []string)) {
		for allowed, lines := range rows {
			for line := range strings.Lines(strings.TrimSpace(lines)) {
				fields := append(strings.Fields(line), "")
				for method := range strings.SplitSeq(fields[0], ",") {
					visit(allowed, method, fields[1:])
				}
			}
		}
	}

	eachLine(httpRows, func(allowed roles, method string, row []string) {
		f(method+" "+row[0], allowed, func(role string) verdict {
			return s.tryHTTP(role, "", method, placeholder.ReplaceAllString(row[0], "x"), row[1])
		})
	})
	for _, page := range dashboards.PageRoutes() {
		for _, method := range page.Methods {
			f(method+" "+page.Path, anyone, func(role string) verdict { return s.tryHTTP(role, "", method, page.Path, "") })
		}
	}
	eachLine(restRows, func(allowed roles, method string, row []string) {
		f("REST "+method+" "+row[0], allowed, func(role string) verdict { return s.tryHTTP(role, "rest", method, row[1], row[2]) })
	})
	for line, allowed := range telnetRows {
		f("telnet "+strings.Fields(line)[0], allowed, func(role string) verdict { return verdictOfText(s.telnet(role, line)) })
	}
	for _, row := range thriftRows {
		for method := range strings.FieldsSeq(row.methods) {
			f("Thrift "+method, row.allowed, func(role string) verdict {
				conn := s.dial(role, "thrift")
				defer conn.Close()
				return verdictOfText(callThrift(t, conn, method, row.arguments))
			})
		}
	}
	for _, row := range remoteRows(t.Context()) {
		for call := range strings.FieldsSeq(row.calls) {
			path := "/api/colstore/v1/" + call
			assert.Equal(t, unknown, s.tryHTTP("nobody", "", "POST", path, ""), path)
			f("POST "+path, row.allowed, func(role string) verdict { return verdictOfError(row.do(s.tables[role])) })
		}
	}

	for _, route := range servedRoutes(t, s) {
		assert.True(t, listed[route], "%s has no row in this test", route)
	}
}

// servedRoutes asks the doors themselves what they serve.
func servedRoutes(t *testing.T, running *secured) (all []string) {
	s := newUnboundServer(t, Options{})
	require.NoError(t, s.open(t.Context(), storage.NewMemory()))
	defer func() { require.NoError(t, s.close()) }()
	for _, route := range s.doors.routes {
		for _, method := range route.Methods {
			all = append(all, method+" "+route.Path)
		}
	}
	commands, ok := strings.CutPrefix(running.telnet("admin", "help"), "available commands:")
	require.True(t, ok, commands)
	for door, names := range map[string][]string{"REST": rest.Routes(), "Thrift": thrift.Methods(), "telnet": strings.Fields(commands)} {
		for _, name := range names {
			all = append(all, door+" "+name)
		}
	}
	return all
}
