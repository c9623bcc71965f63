package auth

import (
	_ "embed"
	"encoding/base64"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/internal/fuzzkit"
)

const password = "correct: horse"

// fixture has the admin root, with a password, and the writer prom, with a token too.
type fixture struct {
	*Users
	t     testing.TB
	gate  *Gate
	token string
}

func openUsers(t testing.TB, tables service.Service) *Users {
	policy, err := access.OpenPolicy(t.Context(), tables)
	require.NoError(t, err)
	users, err := OpenUsers(t.Context(), tables, policy)
	require.NoError(t, err)
	users.iterations = 2
	return users
}

func newEmptyFixture(t testing.TB) *fixture {
	store, err := colstore.Open(colstore.Options{Storage: storage.NewMemory()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	users := openUsers(t, service.Embed(store))
	return &fixture{Users: users, t: t, gate: NewGate(users, GateOptions{OpenWithoutUsers: true})}
}

func newFixture(t testing.TB) *fixture {
	f := newEmptyFixture(t)
	require.True(t, f.apply(Change{Op: Add, User: "root", Password: new(password)}).First)
	f.token = f.apply(Change{Op: Add, User: "prom", Password: new(password), AddToken: "a", Metrics: new(access.Write)}).Token
	return f
}

func (f *fixture) apply(c Change) Outcome {
	f.t.Helper()
	outcome, err := f.Apply(f.t.Context(), c)
	require.NoError(f.t, err)
	return outcome
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func request(from, authorization string) *fasthttp.RequestCtx {
	rc := new(fasthttp.RequestCtx)
	rc.Init(new(fasthttp.Request), &net.TCPAddr{IP: net.ParseIP(from)}, nil)
	rc.Request.Header.Set("Authorization", authorization)
	return rc
}

func (f *fixture) writing() httpkit.Handler {
	return f.gate.Guard(httpkit.Write, httpkit.RefuseInText, func(*fasthttp.RequestCtx) {})
}

// write returns the status of a request that needs Write.
func (f *fixture) write(authorization string) int {
	rc := request("127.0.0.1", authorization)
	f.writing()(rc)
	return rc.Response.StatusCode()
}

func TestCredentials(t *testing.T) {
	f := newFixture(t)
	f.apply(Change{Op: Add, User: "certified", Metrics: new(access.Write)})
	for range 2 { // the second time, with the right password remembered
		for header, want := range map[string]int{
			basic("prom", password): 200, "bAsIc  " + basic("root", password)[6:]: 200, "bearer " + f.token: 200,
			basic("prom", password+" "): 401, basic("prom", ""): 401, basic("Prom", password): 401, basic("", ""): 401,
			basic("certified", ""): 401, basic("prom", strings.Repeat("x", 5000)): 401,
			"": 401, "Basic": 401, "Basic !": 401, "Bearer": 401, "Bearer " + f.token + "A": 401, f.token: 401,
		} {
			require.Equal(t, want, f.write(header), header)
		}
	}
}

func TestChangesHoldAtOnce(t *testing.T) {
	f := newFixture(t)
	running, err := f.gate.identify(request("127.0.0.1", basic("prom", password)))
	require.NoError(t, err)

	f.apply(Change{Op: Update, User: "prom", Metrics: new(access.Read), Groups: &[]string{"senders"}})
	require.Equal(t, 403, f.write(basic("prom", password)))
	require.NoError(t, f.policy.Grant(t.Context(), access.Grant{Grantee: "@senders", Scope: metricsScope, Rights: access.Write}))
	require.NoError(t, running.Permit(httpkit.Write))

	f.apply(Change{Op: Update, User: "prom", Password: new("another one")})
	require.Nil(t, running.Principal())
	require.Equal(t, 401, f.write(basic("prom", password)))
	require.Equal(t, 200, f.write(basic("prom", "another one")))

	renewed := f.apply(Change{Op: Update, User: "prom", RemoveToken: "a", AddToken: "a"}).Token
	require.Equal(t, 401, f.write("Bearer "+f.token))
	require.Equal(t, 200, f.write("Bearer "+renewed))

	f.apply(Change{Op: Remove, User: "prom"})
	f.apply(Change{Op: Add, User: "prom"})
	require.Equal(t, 401, f.write("Bearer "+renewed))
	require.Equal(t, Summary{Name: "prom"}, f.List()[0], "a name does not inherit rights")
}

func TestRefusedChanges(t *testing.T) {
	f := newFixture(t)
	f.apply(Change{Op: Add, User: "admin-without-secrets", Admin: new(true)})
	before := f.List()
	refused := func(why string, c Change) {
		t.Helper()
		_, err := f.Apply(t.Context(), c)
		require.ErrorContains(t, err, why)
		require.NotContains(t, err.Error(), f.token)
		require.Equal(t, before, f.List())
	}
	refused("no admin", Change{Op: Remove, User: "root"})
	refused("no admin", Change{Op: Update, User: "root", Admin: new(false)})
	refused("exists already", Change{Op: Add, User: "prom", Metrics: new(access.All)})
	refused("no user", Change{Op: Update, User: "x"})
	refused("no token", Change{Op: Update, User: "prom", RemoveToken: f.token})
	refused("named a already", Change{Op: Update, User: "prom", AddToken: "a"})
	refused("at least 8", Change{Op: Add, User: "x", Password: new("short")})
	refused("line break", Change{Op: Add, User: "x", Password: new(password + "\n")})
	refused("the op", Change{User: "x"})
	for _, name := range []string{"", "@ops", "a:b", "a b", "a\n", strings.Repeat("a", 129)} {
		refused("not a name", Change{Op: Add, User: name})
	}

	_, err := newEmptyFixture(t).Apply(t.Context(), Change{Op: Add, User: "root"})
	require.ErrorContains(t, err, "no admin")
}

func TestServersThatShareTheTable(t *testing.T) {
	f := newFixture(t)
	other := openUsers(t, f.tables)
	stale := other.roster.Load()
	f.apply(Change{Op: Update, User: "prom", Admin: new(true)})
	f.apply(Change{Op: Remove, User: "root"})

	stored, err := other.store(t.Context(), stale, "prom", nil)
	require.NoError(t, err)
	require.False(t, stored, "each would have removed the other's last admin")
	require.True(t, other.Has("root"))
	require.NoError(t, other.policy.Reload(t.Context()))
	require.False(t, other.Has("root"))
}

func TestKnownCallersWaitForNoHash(t *testing.T) {
	f := newFixture(t)
	require.Equal(t, 200, f.write(basic("prom", password)))
	f.apply(Change{Op: Add, User: "unrelated"})

	v := f.gate.passwords
	for len(v.cores) < cap(v.cores) {
		v.cores <- struct{}{}
	}
	elsewhere := request("127.0.0.2", basic("prom", password))
	f.writing()(elsewhere)
	require.Equal(t, 200, elsewhere.Response.StatusCode())

	for _, lane := range v.lanes {
		lane <- struct{}{}
	}
	require.Equal(t, 200, f.write(basic("prom", password)))
	require.Equal(t, 200, f.write("Bearer "+f.token))
	require.False(t, f.roster.Load().accounts["prom"].Password.recognises([]byte(password), netip.MustParseAddr("127.0.0.3")),
		"a new address must take its turn")
}

// goldenAccount is the example of docs/formats/users.md. Its password is "correct: horse",
// and its token "halite_EXAMPLE".
//
//go:embed testdata/account-v1.json
var goldenAccount []byte

func TestStoredForm(t *testing.T) {
	f := newFixture(t)
	rows, err := f.tables.Get(t.Context(), TableName, service.Read{}, []byte(accountsRow))
	require.NoError(t, err)
	require.Len(t, rows[0], 3)
	for _, cell := range rows[0] {
		require.NotContains(t, string(cell.Value), password)
		require.NotContains(t, string(cell.Value), f.token[len(tokenPrefix):])
	}

	require.NoError(t, f.tables.Mutate(t.Context(), TableName, colstore.NewMutation([]byte("users")).PutAt("account", []byte("ada"), 0, goldenAccount)))
	require.NoError(t, f.policy.Reload(t.Context()))
	require.Equal(t, 200, f.write(basic("ada", password)))
	require.Equal(t, 200, f.write("Bearer halite_EXAMPLE"))
	require.Equal(t, []string{"ops"}, f.List()[0].Groups)

	require.NoError(t, service.ChangeSchema(t.Context(), f.tables, TableName, func(s *colstore.TableSchema) error {
		s.Metadata = map[string]string{formatKey: "2"}
		return nil
	}))
	require.ErrorContains(t, f.policy.Reload(t.Context()), `their format is "2"`)
}

func TestTrustText(t *testing.T) {
	for text, want := range map[string]string{
		"10.0.0.0/8=a": "10.0.0.0/8", " 10.1.2.3 = a": "10.1.2.3/32", "::1=a": "::1/128", //nolint:gocritic // the spaces are the case
		"10.0.0.0/8": "", "=a": "", "host=a": "", "10.0.0.0/33=a": "",
	} {
		var trust Trust
		if err := trust.UnmarshalText([]byte(text)); want == "" {
			require.ErrorContains(t, err, "RANGE=USER", text)
		} else {
			require.Equal(t, Trust{netip.MustParsePrefix(want), "a"}, trust)
		}
	}
}

func FuzzAuthorization(f *testing.F) {
	users := newFixture(f)
	f.Add(basic("prom", "wrong"))
	f.Add("Bearer halite_")
	f.Fuzz(func(t *testing.T, header string) { require.Equal(t, 401, users.write(header)) })
}

func BenchmarkGuard(b *testing.B) {
	run := func(name string, f *fixture, authorization string) {
		b.Run(name, func(b *testing.B) {
			rc, handle := request("127.0.0.1", authorization), f.writing()
			b.ReportAllocs()
			for b.Loop() {
				handle(rc)
			}
			require.Equal(b, 200, rc.Response.StatusCode())
		})
	}
	f := newFixture(b)
	run("no users", newEmptyFixture(b), "")
	run("token", f, "Bearer "+f.token)
	run("password", f, basic("prom", password))
}

func TestSharingAnAddressGivesFewQuickGuesses(t *testing.T) {
	f := newFixture(t)
	f.gate.passwords.guessRate = 0
	const shared, own = "192.0.2.1", "192.0.2.2"
	f.writing()(request(shared, basic("prom", password)))
	f.writing()(request(own, basic("prom", password)))
	hash := f.roster.Load().accounts["prom"].Password
	for range quickGuesses {
		require.True(t, hash.recognises([]byte(password), netip.MustParseAddr(shared)))
		require.False(t, hash.recognises([]byte("a guess"), netip.MustParseAddr(shared)))
	}
	rc := request(shared, basic("prom", password))
	f.writing()(rc)
	require.Equal(t, fasthttp.StatusOK, rc.Response.StatusCode(), "the user waits its turn")
	require.False(t, hash.recognises([]byte(password), netip.MustParseAddr(shared)))
	require.True(t, hash.recognises([]byte(password), netip.MustParseAddr(own)))
}

// FuzzChanges posts a change for each line. The users must then open again as they are.
func FuzzChanges(f *testing.F) {
	seeds := []string{
		`{"op":"add","user":"u","password":"long enough","groups":["g"],"admin":false,"metrics":"RW","addToken":"t"}` + "\n" +
			`{"op":"update","user":"prom","addToken":"a","removeToken":"a","admin":true}` + "\n" + `{"op":"remove","user":"root"}`,
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, changes string) {
		users := newFixture(t)
		for change := range strings.Lines(changes) {
			rc := httpkittest.Request("POST / " + change)
			users.serveChange(rc, slog.New(slog.DiscardHandler))
			require.Contains(t, []int{200, 400}, rc.Response.StatusCode(), "%s", rc.Response.Body())
		}
		require.Equal(t, users.List(), openUsers(t, users.tables).List())
	})
}
