package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/internal/tlsfiles/tlstest"
)

var rightsOfRole = map[string]access.Rights{"guest": 0, "reader": access.Read, "writer": access.Write, "keeper": access.Admin}

// secured is a running server with TLS, every door, and a user for each role. Its
// clients use tokens over HTTP, and certificates elsewhere.
type secured struct {
	t         *testing.T
	addresses map[string]string // by door; the main one has no name
	http      *http.Client
	// These are by role.
	tokens map[string]string
	tls    map[string]*tls.Config
	tables map[string]*remote.Client
}

func newUnboundServer(t *testing.T, opts Options) *server {
	opts.DataDir, opts.Listen = "DIR", "unused"
	require.NoError(t, opts.complete())
	return newProcess(opts).newServer()
}

// announcer hears from a server's log where its doors are.
type announcer chan []string

var listening = regexp.MustCompile(`msg=listening (?:door=(\w+) )?address=(\S+)`)

func (a announcer) Write(line []byte) (int, error) {
	if match := listening.FindStringSubmatch(string(line)); match != nil {
		a <- match[1:]
	}
	return len(line), nil
}

func startSecured(t *testing.T, trusted ...auth.Trust) *secured {
	const anyPort = "127.0.0.1:0"
	authority, doors, stopped := tlstest.NewAuthority(t), make(announcer), make(chan error, 1)
	opts := Options{
		DataDir: t.TempDir(), Listen: anyPort, REST: anyPort, Thrift: anyPort, SaltBuckets: 1, AllowDelete: true,
		Security: Security{TLS: authority.Issue("server"), Trusted: trusted}, Logger: slog.New(slog.NewTextHandler(doors, nil)),
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() { stopped <- Run(ctx, opts) }()
	s := &secured{
		t: t, addresses: map[string]string{}, http: &http.Client{Transport: &http.Transport{TLSClientConfig: authority.Client("")}},
		tokens: map[string]string{}, tls: map[string]*tls.Config{"nobody": authority.Client("")}, tables: map[string]*remote.Client{},
	}
	for s.addresses[""] == "" {
		select {
		case door := <-doors:
			s.addresses[door[0]] = door[1]
		case err := <-stopped:
			t.Fatal(err)
		}
	}
	t.Cleanup(func() {
		stop()
		require.NoError(t, <-stopped)
	})

	s.tokens["admin"] = s.change(auth.Change{Op: auth.Add, User: "admin", AddToken: "t"}).Token
	for role, rights := range rightsOfRole {
		s.tokens[role] = s.change(auth.Change{Op: auth.Add, User: role, AddToken: "t", Metrics: &rights}).Token
	}
	for _, role := range everyRole {
		options := []remote.Option{remote.WithTLS(s.tls["nobody"])}
		if role != "nobody" {
			s.tls[role], options = authority.Client(role), append(options, remote.WithToken(s.tokens[role]))
		}
		client, err := remote.Dial(s.addresses[""], options...)
		require.NoError(t, err)
		t.Cleanup(client.Close)
		s.tables[role] = client
	}
	return s
}

func (s *secured) change(c auth.Change) (outcome auth.Outcome) {
	body, err := json.Marshal(c)
	require.NoError(s.t, err)
	_, answer := s.request("admin", "", "POST", auth.Path, string(body))
	require.NoError(s.t, json.Unmarshal([]byte(answer), &outcome), answer)
	return outcome
}

func schemaOf(table string) colstore.TableSchema {
	return colstore.TableSchema{Name: table, Families: []colstore.FamilySchema{{Name: "f"}}}
}

// prepareTable brings back the table t, which a request may have disabled or dropped.
func (s *secured) prepareTable() {
	ctx, admin := s.t.Context(), s.tables["admin"]
	description, err := admin.Describe(ctx, "t")
	if errors.Is(err, colstore.ErrNoTable) {
		err = admin.CreateTable(ctx, schemaOf("t"))
		for role, rights := range rightsOfRole {
			err = errors.Join(err, admin.Grant(ctx, access.Grant{Grantee: role, Scope: access.Table("t"), Rights: rights}))
		}
	} else if err == nil && !description.Enabled {
		err = admin.Do(ctx, "t", service.Enable)
	}
	require.NoError(s.t, err)
}

func (s *secured) request(role, door, method, path, body string) (status int, answer string) {
	request, err := http.NewRequest(method, "https://"+s.addresses[door]+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if token := s.tokens[role]; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.http.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(text)
}

func (s *secured) tryHTTP(role, door, method, path, body string) verdict {
	status, answer := s.request(role, door, method, path, body)
	require.NotContains(s.t, answer, "Endpoint not found", path)
	return cmp.Or(map[int]verdict{http.StatusUnauthorized: unknown, http.StatusForbidden: forbidden}[status], letIn)
}

// plain is the role of a connection without TLS.
const plain = "plain"

func (s *secured) dial(role, door string) net.Conn {
	conn, err := net.Dial("tcp", s.addresses[door])
	require.NoError(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	if role == plain {
		return conn
	}
	config := s.tls[role].Clone()
	config.ServerName = "127.0.0.1"
	return tls.Client(conn, config)
}

// telnet returns the replies to a line.
func (s *secured) telnet(role, line string) string {
	conn := s.dial(role, "")
	defer conn.Close()
	_, err := io.WriteString(conn, line+"\nexit\n")
	require.NoError(s.t, err)
	replies, err := io.ReadAll(conn)
	if verdictOfText(string(replies)) == letIn && !strings.Contains(string(replies), "needs TLS") {
		require.NoError(s.t, err, "only a refusal resets the connection")
	}
	return string(replies)
}

func verdictOfText(reply string) verdict {
	switch {
	case strings.Contains(reply, access.ErrUnauthenticated.Error()):
		return unknown
	case strings.Contains(reply, access.ErrDenied.Error()):
		return forbidden
	}
	return letIn
}

func verdictOfError(err error) verdict {
	switch {
	case errors.Is(err, access.ErrUnauthenticated):
		return unknown
	case errors.Is(err, access.ErrDenied):
		return forbidden
	}
	return letIn
}

type (
	// record is a Thrift struct, with its fields in order. A nil one is left out.
	record []any
	list   []any
)

// appendThrift writes value in Thrift's binary protocol, and returns its type.
func appendThrift(dst []byte, value any) ([]byte, byte) {
	switch v := value.(type) {
	case string:
		return append(binary.BigEndian.AppendUint32(dst, uint32(len(v))), v...), thrift.STRING
	case list:
		start := len(dst)
		dst = binary.BigEndian.AppendUint32(append(dst, 0), uint32(len(v)))
		for _, item := range v {
			var kind byte
			dst, kind = appendThrift(dst, item)
			dst[start] = kind
		}
		return dst, thrift.LIST
	case record:
		for i, field := range v {
			if field != nil {
				encoded, kind := appendThrift(nil, field)
				dst = append(append(dst, kind, 0, byte(i+1)), encoded...)
			}
		}
		return append(dst, thrift.STOP), thrift.STRUCT
	}
	encoded, _ := binary.Append(nil, binary.BigEndian, value) // it is a bool or an integer
	return append(dst, encoded...), map[int]byte{1: thrift.BOOL, 4: thrift.I32, 8: thrift.I64}[len(encoded)]
}

// callThrift returns the bytes of the reply, among which is the text of any exception.
func callThrift(t *testing.T, conn net.Conn, method string, arguments record) string {
	message, _ := appendThrift(binary.BigEndian.AppendUint32(nil, thrift.VERSION_1|uint32(thrift.CALL)), method)
	message, _ = appendThrift(binary.BigEndian.AppendUint32(message, 1), arguments)
	frame, _ := appendThrift(nil, string(message))
	_, err := conn.Write(frame)
	require.NoError(t, err)
	var size uint32
	require.NoError(t, binary.Read(conn, binary.BigEndian, &size))
	reply := make([]byte, size)
	_, err = io.ReadFull(conn, reply)
	require.NoError(t, err)
	require.NotContains(t, string(reply), "cannot read the request", method)
	return string(reply)
}
