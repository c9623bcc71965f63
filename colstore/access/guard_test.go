package access_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/parallel"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/visibility"
)

type controlled interface {
	service.Service
	access.Control
}

// call needs one of some sets of rights, on a scope or above it.
type call struct {
	needs string // such as "C|A"; empty if a name is enough
	on    access.Scope
	do    func(context.Context, controlled) error
}

func calls() map[string]call {
	type ctx = context.Context
	type svc = controlled
	table, namespace, global := access.Table("t"), access.Namespace("default"), access.Global()
	action := func(a service.Action) call {
		return call{"C|A", table, func(c ctx, s svc) error { return s.Do(c, "t", a) }}
	}
	count := colstore.NewMutation([]byte("r")).Increment("f", []byte("n"), 1)
	closed := func(open interface{ Close() }, err error) error {
		if err == nil {
			open.Close()
		}
		return err
	}
	return map[string]call{
		"Get":            {"R", table, func(c ctx, s svc) error { return errorOf(s.Get(c, "t", service.Read{}, []byte("r"))) }},
		"Scan":           {"R", table, func(c ctx, s svc) error { return closed(s.Scan(c, "t", service.Scan{})) }},
		"Mutate":         {"W", table, func(c ctx, s svc) error { return s.Mutate(c, "t", put("r", "f", "v"), count) }},
		"Mutate nothing": {"W", table, func(c ctx, s svc) error { return s.Mutate(c, "t") }},
		"Apply":          {"W", table, func(c ctx, s svc) error { return errorOf(s.Apply(c, "t", nil, put("r", "f", "v"))) }},
		"Apply a check": {"RW", table, func(c ctx, s svc) error {
			return errorOf(s.Apply(c, "t", &colstore.Check{Family: "g"}, put("r", "f", "v")))
		}},
		"Apply a count":    {"RW", table, func(c ctx, s svc) error { return errorOf(s.Apply(c, "t", nil, count)) }},
		"Load":             {"C", table, func(c ctx, s svc) error { return closed(s.Load(c, "t")) }},
		"Nodes":            {"", global, func(c ctx, s svc) error { return errorOf(s.Nodes(c)) }},
		"Outline":          {"R|W|C|A", table, func(c ctx, s svc) error { return errorOf(s.Outline(c, "t")) }},
		"Namespaces":       {"", global, func(c ctx, s svc) error { return errorOf(s.Namespaces(c)) }},
		"CreateNamespace":  {"A", global, func(c ctx, s svc) error { return s.CreateNamespace(c, "ns") }},
		"DropNamespace":    {"A", global, func(c ctx, s svc) error { return s.DropNamespace(c, "missing") }},
		"Tables":           {"", global, func(c ctx, s svc) error { return errorOf(s.Tables(c)) }},
		"Describe":         {"R|W|C|A", table, func(c ctx, s svc) error { return errorOf(s.Describe(c, "t")) }},
		"CreateTable":      {"C", namespace, func(c ctx, s svc) error { return s.CreateTable(c, schema("t")) }},
		"Alter":            {"C|A", table, func(c ctx, s svc) error { return s.Alter(c, colstore.TableSchema{}, schema("t")) }},
		"Do":               action(service.Flush),
		"Do a drop":        action(service.Drop), // which fails, as the table is enabled
		"Do a truncation":  action(service.Truncate),
		"Split":            {"A", table, func(c ctx, s svc) error { return s.Split(c, "t", []byte("m")) }},
		"Merge":            {"A", table, func(c ctx, s svc) error { return s.Merge(c, "t", []byte("m")) }},
		"Snapshots":        {"", global, func(c ctx, s svc) error { return errorOf(s.Snapshots(c)) }},
		"Snapshot":         {"A", table, func(c ctx, s svc) error { return s.Snapshot(c, "t", "s") }},
		"Clone":            {"RCA", namespace, func(c ctx, s svc) error { return s.Clone(c, "s", "t") }},
		"Restore":          {"A", table, func(c ctx, s svc) error { return s.Restore(c, "s") }},
		"DeleteSnapshot":   {"A", table, func(c ctx, s svc) error { return s.DeleteSnapshot(c, "s") }},
		"WhoAmI":           {"", global, func(c ctx, s svc) error { return errorOf(s.WhoAmI(c)) }},
		"Grant":            {"A", table, func(c ctx, s svc) error { return s.Grant(c, access.Grant{Grantee: "other", Scope: table}) }},
		"Grant everything": {"A", global, func(c ctx, s svc) error { return s.Grant(c, access.Grant{Grantee: "other"}) }},
		"Grants":           {"", global, func(c ctx, s svc) error { return errorOf(s.Grants(c)) }},
		"AddLabels":        {"A", global, func(c ctx, s svc) error { return s.AddLabels(c, "hr") }},
		"Labels":           {"A", global, func(c ctx, s svc) error { return errorOf(s.Labels(c)) }},
		"SetAuths":         {"A", global, func(c ctx, s svc) error { return s.SetAuths(c, "other", "hr") }},
		"ClearAuths":       {"A", global, func(c ctx, s svc) error { return s.ClearAuths(c, "other", "hr") }},
		"Auths":            {"A", global, func(c ctx, s svc) error { return errorOf(s.Auths(c, "other")) }},
	}
}

func TestEveryCallNeedsExactlyItsRights(t *testing.T) {
	w, calls := newWorld(t), calls()
	for method := range reflect.TypeFor[controlled]().Methods() {
		require.Contains(t, calls, method.Name)
	}
	try := func(c call, as controlled) error {
		if len(must(w.unguarded.Snapshots(t.Context()))) == 0 {
			require.NoError(t, w.unguarded.Snapshot(t.Context(), "t", "s"))
		}
		return c.do(t.Context(), as)
	}
	nobody, ann := w.as("nobody"), w.as("ann")
	for name, c := range calls {
		require.ErrorIs(t, try(c, nobody), access.ErrUnauthenticated, name)
	}
	for _, scope := range []access.Scope{access.Global(), access.Namespace("default"), access.Table("t"), access.Table("tt"), access.Namespace("t")} {
		for rights := range access.All + 1 {
			w.grant("ann", rights, scope)
			for name, c := range calls {
				allowed := c.needs == "" || scope.Contains(c.on) && slices.ContainsFunc(strings.Split(c.needs, "|"), func(set string) bool {
					return must(access.ParseRights(set))&^rights == 0
				})
				err := try(c, ann)
				require.Equal(t, !allowed, errors.Is(err, access.ErrDenied), "%s with %q on %s: %v", name, rights, scope, err)
			}
		}
		w.grant("ann", 0, scope)
	}
}

func TestARefusedWriteChangesNothing(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.grant("ann", access.Read|access.Write, access.Family("t", "f"))
	ann := w.as("ann")
	require.ErrorIs(t, ann.Mutate(ctx, "t", put("r", "f", "v"), put("r", "g", "v")), access.ErrDenied)
	require.ErrorIs(t, errorOf(ann.Apply(ctx, "t", &colstore.Check{Family: "g", Is: colstore.Absent}, put("r", "f", "v"))), access.ErrDenied)
	disguised := colstore.NewMutation([]byte("r")).DeleteFamily("g")
	disguised.Changes[0].Family = "f"
	require.ErrorIs(t, ann.Mutate(ctx, "t", disguised), access.ErrDenied)
	require.Empty(t, must(w.unguarded.Get(ctx, "t", service.Read{}, []byte("r")))[0])
}

func TestAFamilysReaderSeesOneRegionThatHoldsAllRows(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.grant("ann", access.Read, access.Family("t", "f"))
	require.NoError(t, w.unguarded.Split(ctx, "t", []byte("secret")))
	ann := w.as("ann")
	require.Len(t, must(ann.Describe(ctx, "t")).Schema.Families, 1)
	require.Equal(t, []parallel.Split{{Table: "t"}}, must(parallel.Splits(ctx, ann, "t", service.Scan{})))
}

func TestAClientCannotClaimLabels(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.grant("ann", access.All, access.Table("t"))
	root, ann := w.as("root"), w.as("ann")
	require.NoError(t, root.AddLabels(ctx, "hr"))
	secret := put("r", "f", "secret")
	secret.Visibility = "hr"
	require.NoError(t, root.Mutate(ctx, "t", secret))
	for _, claim := range []visibility.Authorizations{{}, {All: true}, {Labels: []string{"hr"}}, {All: true, Labels: []string{"hr"}}} {
		var read service.Read
		read.Authorizations = claim
		require.Empty(t, must(ann.Get(ctx, "t", read, []byte("r")))[0])
		m := put("r", "g", "v")
		m.Authorizations = claim
		require.False(t, must(ann.Apply(ctx, "t", &colstore.Check{Family: "f", Qualifier: []byte("q"), Is: colstore.Present}, m)).Applied)
		m = colstore.NewMutation([]byte("r")).Append("f", []byte("q"), []byte("!"))
		m.Visibility, m.Authorizations = "hr", claim
		require.ErrorIs(t, ann.Mutate(ctx, "t", m), colstore.ErrInvalid)
	}
	load := must(ann.Load(ctx, "t"))
	defer load.Close()
	secret.Visibility = "undefined"
	require.ErrorContains(t, cmp.Or(load.Add(ctx, secret), load.Commit(ctx)), "not defined")
}

func TestOpenScansAndLoadsEndWithTheirRights(t *testing.T) {
	for name, test := range map[string]struct {
		change func(w *world, who **access.Principal)
		want   error
	}{
		"another's grant": {func(w *world, _ **access.Principal) { w.grant("bob", access.Read, access.Global()) }, nil},
		"revoked":         {func(w *world, _ **access.Principal) { w.grant("@ops", 0, access.Table("t")) }, access.ErrDenied},
		"left the group":  {func(_ *world, who **access.Principal) { *who = principal("ann") }, access.ErrDenied},
		"removed":         {func(_ *world, who **access.Principal) { *who = nil }, access.ErrUnauthenticated},
		"lost a label":    {func(w *world, _ **access.Principal) { require.NoError(t, w.policy.Forget(t.Context(), "ann")) }, access.ErrDenied},
	} {
		w, who := newWorld(t), principal("ann@ops")
		ctx := access.WithCurrent(t.Context(), func() *access.Principal { return who })
		w.grant("@ops", access.Read, access.Table("t"))
		root := w.as("root")
		require.NoError(t, errors.Join(root.AddLabels(ctx, "hr"), root.SetAuths(ctx, "ann", "hr"), root.Mutate(ctx, "t", put("a", "f", "1"), put("b", "f", "2"))))
		cells := must(w.guard.Scan(ctx, "t", service.Scan{}))
		require.True(t, cells.Next())
		test.change(w, &who)
		require.Equal(t, test.want == nil, cells.Next(), name)
		require.ErrorIs(t, cells.Err(), test.want, name)
		cells.Close()
	}

	w := newWorld(t)
	w.grant("ann", access.Create, access.Table("t"))
	load := must(w.as("ann").Load(t.Context(), "t"))
	defer load.Close()
	require.NoError(t, load.Add(t.Context(), put("r", "f", "v")))
	w.grant("ann", 0, access.Table("t"))
	require.ErrorIs(t, load.Commit(t.Context()), access.ErrDenied)
}

func TestOpenScansAreLimited(t *testing.T) {
	w := newWorld(t)
	w.grant("@all", access.Read, access.Global())
	var last service.Scanner
	open := func(user any, table string) error {
		cells, err := w.guard.Scan(access.With(t.Context(), principal(fmt.Sprint(user, "@all"))), table, service.Scan{})
		if err == nil {
			last = cells
			t.Cleanup(cells.Close)
		}
		return err
	}
	for user := range access.MaxScans / access.MaxScansPerUser {
		require.ErrorIs(t, open(user, "missing"), colstore.ErrNoTable) // takes no place
		for range access.MaxScansPerUser {
			require.NoError(t, open(user, "t"))
		}
		require.ErrorContains(t, open(user, "t"), fmt.Sprintf("user %d has 512 open", user))
	}
	require.ErrorIs(t, errorOf(w.as("root").Scan(t.Context(), "t", service.Scan{})), service.ErrTooManyScans)
	last.Close()
	last.Close()
	require.NoError(t, open("ann", "t"))
	require.ErrorContains(t, open("ann", "t"), "the server has 4096 open")
}

func TestThroughREST(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	want := func(status int, user, method, path, body string) (text, location string) {
		t.Helper()
		request := must(http.NewRequestWithContext(ctx, method, w.rest+path, strings.NewReader(body)))
		request.Close, request.Header = true, http.Header{"Authorization": {"Bearer " + user}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		text = string(must(io.ReadAll(response.Body)))
		require.Equal(t, status, response.StatusCode, "%s: %s %s: %s", user, method, path, text)
		return text, strings.TrimPrefix(response.Header.Get("Location"), w.rest)
	}
	cells := func(text, _ string) int { return strings.Count(text, `"column"`) }
	root, labelled := w.as("root"), put("c", "f", "3")
	labelled.Visibility = "hr"
	require.NoError(t, errors.Join(root.AddLabels(ctx, "hr"), root.SetAuths(ctx, "ann", "hr"),
		root.Mutate(ctx, "t", put("a", "f", "1"), put("a", "g", "1"), put("b", "f", "2"), labelled)))
	w.grant("@ops", access.Read, access.Family("t", "f"))
	w.grant("bob", access.Write, access.Table("t"))

	want(401, "nobody", "GET", "/t/a", "")
	text, _ := want(403, "ann", "GET", "/t/a", "")
	require.Equal(t, "access denied: user ann lacks R on table t\n", text)
	require.Equal(t, 3, cells(want(200, "ann@ops", "GET", "/t/*", "")))
	require.Equal(t, 2, cells(want(200, "bob@ops", "GET", "/t/*", "")))
	want(403, "ann@ops", "DELETE", "/t/a", "")
	const addOne = `{"Row":[{"Cell":[{"$":"MQ=="}]}]}`
	want(200, "bob", "PUT", "/t/n/g:n?check=increment", addOne)
	want(403, "bob", "PUT", "/t/n/g:n?check=increment&rr=true", addOne)

	_, scanner := want(201, "ann@ops", "PUT", "/t/scanner", `{"labels":["other"]}`)
	require.Equal(t, 2, cells(want(200, "ann@ops", "GET", scanner, "")))

	_, scanner = want(201, "ann@ops", "PUT", "/t/scanner", `{}`)
	want(404, "root", "GET", scanner, "")
	want(404, "bob@ops", "DELETE", scanner, "")
	require.Equal(t, 1, cells(want(200, "ann@ops", "GET", scanner+"?n=1", "")))
	want(403, "ann", "GET", scanner+"?c=1", "") // not even the cell that was read ahead
	want(410, "ann@ops", "GET", scanner, "")
}

func TestOpenScansShareALimitOnTheirArguments(t *testing.T) {
	w := newWorld(t)
	open := func(columns int) (service.Scanner, error) {
		selection := colstore.Selection{Columns: slices.Repeat([]colstore.Columns{{Family: "f"}}, columns)}
		return w.guard.Scan(access.With(t.Context(), access.System), "t", service.Scan{Read: service.Read{Selection: selection}})
	}
	require.ErrorIs(t, errorOf(open(300_000)), colstore.ErrInvalid)
	large := must(open(access.MaxScanArguments / 256))
	require.ErrorIs(t, errorOf(open(100)), service.ErrTooManyScans)
	must(open(10)).Close()
	large.Close()
	must(open(100)).Close()
}
