package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/internal/tlsfiles"
)

// Security says how callers are known, beyond their passwords and tokens.
type Security struct {
	// NoAuth lets a server without users listen beyond loopback.
	NoAuth bool
	// TLS is for every port. Its CA signs the certificates of clients.
	TLS     tlsfiles.Files
	Trusted []auth.Trust
}

// loadTLS returns nil for a server without TLS.
func (o Security) loadTLS(logger *slog.Logger) (*tls.Config, error) {
	switch {
	case o.TLS == tlsfiles.Files{}:
		return nil, nil
	case o.TLS.Cert == "" || o.TLS.Key == "":
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	return o.TLS.Server(logger)
}

func isLoopback(addr net.Addr) bool { return addr.(*net.TCPAddr).IP.IsLoopback() }

// noteBound is told the address of every door before the store opens.
func (p *process) noteBound(addr net.Addr) {
	if !isLoopback(addr) {
		p.exposed = append(p.exposed, addr.String())
	}
}

// openGate reads who may come in, and fails if that would be anyone on the network.
func (s *server) openGate(ctx context.Context) (err error) {
	if s.stack, err = openTables(ctx, s.store, s.node); err != nil {
		return err
	}
	if s.users, err = auth.OpenUsers(ctx, s.stack.own, s.stack.policy); err != nil {
		return err
	}
	open := len(s.exposed) == 0 || s.opts.Security.NoAuth
	if !open && !s.users.Any() {
		place := "--data " + s.opts.DataDir
		if s.node != nil {
			place = "--storage " + s.opts.Cluster.Storage
		}
		return fmt.Errorf("it has no users, so anyone who can reach %s could read and write all data; "+
			"add an admin with \"halite user add %s NAME\", or choose --no-auth", s.exposed[0], place)
	}
	s.gate = auth.NewGate(s.users, auth.GateOptions{OpenWithoutUsers: open, RequireTLS: s.tls != nil, Trusted: s.opts.Security.Trusted})
	s.warnOfSecurity()
	return nil
}

func (s *server) warnOfSecurity() {
	warn, exposed := s.opts.Logger.Warn, len(s.exposed) > 0
	switch {
	case exposed && !s.users.Any():
		warn("anyone who can reach these addresses can read and write all data", "addresses", s.exposed)
	case exposed && s.tls == nil:
		warn("passwords and tokens cross the network unencrypted; see --tls-cert", "addresses", s.exposed)
	}
	if s.opts.Security.NoAuth && s.users.Any() {
		warn("--no-auth has no effect, since the database has users")
	}
	for _, t := range s.opts.Security.Trusted {
		if !s.users.Has(t.User) {
			warn("--trust names a user who does not exist", "range", t.Range, "user", t.User)
		}
	}
}

// admit returns a handler that checks the caller, and only then reads the body.
func (s *server) admit(gate *auth.Gate, need httpkit.Access, refuse httpkit.Refuser, next httpkit.Handler) httpkit.Handler {
	return gate.Guard(need, refuse, s.admission.budget.Wrap(next))
}

// identifyConn is for a door whose protocol has no passwords.
func (s *server) identifyConn(ctx context.Context, conn net.Conn) (context.Context, error) {
	caller, err := s.gate.IdentifyConn(conn)
	if err != nil {
		return nil, err
	}
	return access.WithCurrent(ctx, caller.Principal), nil
}
