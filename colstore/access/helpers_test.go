package access_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/rest"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
)

func now() time.Time { return time.UnixMilli(1000) }

// world is a guarded store behind the remote protocol and REST. It has the table "t",
// with the families "f" and "g", and "index", which follows "t".
type world struct {
	t         *testing.T
	unguarded service.Service
	policy    *access.Policy
	guard     *access.Guard
	remote    string
	rest      string
}

func schema(table string) colstore.TableSchema {
	return colstore.TableSchema{Name: table, Families: []colstore.FamilySchema{{Name: "f"}, {Name: "g"}}}
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, unguarded: service.Embed(servicetest.Store(t, colstore.Options{Now: now}))}
	require.NoError(t, w.unguarded.CreateTable(t.Context(), schema("t")))
	require.NoError(t, w.unguarded.CreateTable(t.Context(), schema("index")))
	w.policy = must(access.OpenPolicy(t.Context(), w.unguarded))
	w.guard = access.NewGuard(w.unguarded, w.policy, access.GuardOptions{Follows: map[string]string{"index": "t"}})
	gateway := rest.New(w.guard, rest.Options{})
	t.Cleanup(gateway.Close)
	w.remote = serve(t, remote.Routes(w.guard)...)
	w.rest = serve(t, httpkit.Route{Methods: []string{"GET", "PUT", "DELETE"}, Path: "/{path:*}", Handler: gateway.ServeHTTP})
	return w
}

// principal reads "ann", or "ann@ops@dev" with groups. "root" is a superuser, and "nobody" is nil.
func principal(text string) *access.Principal {
	names := strings.Split(text, "@")
	if text == "nobody" {
		return nil
	}
	return &access.Principal{Name: names[0], Groups: names[1:], Superuser: names[0] == "root"}
}

// bearer is a caller whose token spells out its principal.
type bearer string

func (b bearer) Context() context.Context {
	return access.With(context.Background(), principal(string(b)))
}

func (bearer) Permit(httpkit.Access) error { return nil }

func serve(t *testing.T, routes ...httpkit.Route) string {
	for i, route := range routes {
		routes[i].Handler = func(rc *fasthttp.RequestCtx) {
			httpkit.SetCaller(rc, bearer(strings.TrimPrefix(string(rc.Request.Header.Peek("Authorization")), "Bearer ")))
			route.Handler(rc)
		}
	}
	return httpkittest.Serve(t, routes...)
}

func (w *world) as(user string) *remote.Client {
	client := must(remote.Dial(w.remote, remote.WithToken(user)))
	w.t.Cleanup(client.Close)
	return client
}

func (w *world) grant(grantee string, rights access.Rights, scope access.Scope) {
	require.NoError(w.t, w.policy.Grant(w.t.Context(), access.Grant{Grantee: grantee, Scope: scope, Rights: rights}))
}

func put(row, family, value string) *colstore.Mutation {
	return colstore.NewMutation([]byte(row)).Put(family, []byte("q"), []byte(value))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }
