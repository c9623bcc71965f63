package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/httpkit"
)

var (
	errNoIdentity = fmt.Errorf("%w, and this protocol has no passwords: "+
		"use a client certificate, or start the server with --trust RANGE=USER", access.ErrUnauthenticated)
	errNeedsTLS = errors.New("this port needs TLS, except from a range that is named by --trust")
)

// Trust makes the telnet and Thrift connections from some addresses a user's.
type Trust struct {
	Range netip.Prefix
	User  string
}

// UnmarshalText reads RANGE=USER, where RANGE is in CIDR notation or is one address.
func (t *Trust) UnmarshalText(text []byte) error {
	addresses, user, _ := strings.Cut(string(text), "=")
	addresses, t.User = strings.TrimSpace(addresses), strings.TrimSpace(user)
	if one, err := netip.ParseAddr(addresses); err == nil {
		t.Range = netip.PrefixFrom(one.Unmap(), one.Unmap().BitLen())
	} else {
		t.Range, _ = netip.ParsePrefix(addresses) // it stays invalid
	}
	if !t.Range.IsValid() || !validName.MatchString(t.User) {
		return fmt.Errorf("%q is not RANGE=USER, such as 10.0.0.0/8=collectors", text)
	}
	return nil
}

// GateOptions say whom a Gate lets in without a password or a token.
type GateOptions struct {
	// OpenWithoutUsers lets anyone do anything for as long as there is no user.
	OpenWithoutUsers bool
	// RequireTLS refuses a plain telnet or Thrift connection that is not trusted.
	RequireTLS bool
	// Of the Trusted ranges that hold an address, the narrowest counts.
	Trusted []Trust
}

// Gate identifies the callers of every door. It is safe for concurrent use.
type Gate struct {
	users     *Users
	opts      GateOptions
	passwords *verifier
	lastKnown bool
}

// NewGate returns a gate that lets users in.
func NewGate(users *Users, opts GateOptions) *Gate {
	return &Gate{users: users, opts: opts, passwords: newVerifier(users.iterations)}
}

// LastKnown returns a gate that goes by the users and grants that were read last, even
// while they may be outdated. It is for what an operator needs in an outage.
func (g *Gate) LastKnown() *Gate {
	lenient := *g
	lenient.lastKnown = true
	return &lenient
}

func (g *Gate) isOpen(r *roster) bool { return g.opts.OpenWithoutUsers && len(r.accounts) == 0 }

// checkCurrent fails while the users or their rights may have changed unnoticed.
func (g *Gate) checkCurrent() error {
	if g.lastKnown {
		return nil
	}
	if err := g.users.policy.Current(); err != nil || !g.users.Any() {
		return err
	}
	return g.users.policy.Reachable()
}

// Caller is a credential that has been checked. Whose it is, and what that user may
// do, is looked up at each use.
type Caller struct {
	gate *Gate
	// find returns nil if the credential is nobody's.
	find func(*roster) *account
}

var _ httpkit.Caller = (*Caller)(nil)

func nobody(*roster) *account { return nil }

func named(user string) func(*roster) *account {
	return func(r *roster) *account { return r.accounts[user] }
}

// Principal returns who the caller is now, or nil.
func (c *Caller) Principal() *access.Principal {
	r := c.gate.users.roster.Load()
	if c.gate.isOpen(r) {
		return access.System
	}
	if a := c.find(r); a != nil {
		return a.principal
	}
	return nil
}

// Context implements [httpkit.Caller].
func (c *Caller) Context() context.Context {
	return access.WithCurrent(context.Background(), c.Principal)
}

// Permit implements [httpkit.Caller].
func (c *Caller) Permit(need httpkit.Access) error {
	who, g := c.Principal(), c.gate
	switch {
	case need == httpkit.Open:
		return nil
	case who == nil:
		return access.ErrUnauthenticated
	case need == httpkit.Identified:
		return g.users.policy.Current()
	case need == httpkit.Read:
		return g.check(who, access.Read, metricsScope)
	case need == httpkit.Write:
		return g.check(who, access.Write, metricsScope)
	case need == httpkit.Admin:
		return g.check(who, access.Admin, metricsScope)
	}
	return g.check(who, access.Admin, access.Global())
}

func (g *Gate) check(who *access.Principal, rights access.Rights, scope access.Scope) error {
	if g.lastKnown {
		return g.users.policy.CheckLastKnown(who, rights, scope)
	}
	return g.users.policy.Check(who, rights, scope)
}

// IdentifyConn returns the caller on a connection of a protocol without passwords,
// whose TLS handshake, if it has one, is done.
func (g *Gate) IdentifyConn(conn net.Conn) (*Caller, error) {
	user, secure := certifiedUser(conn)
	if user == "" {
		user = g.trustedUser(addressOf(conn.RemoteAddr()))
	}
	if g.opts.RequireTLS && !secure && user == "" {
		return nil, errNeedsTLS
	}
	if err := g.checkCurrent(); err != nil {
		return nil, err
	}
	caller := &Caller{g, named(user)}
	switch {
	case caller.Principal() != nil:
		return caller, nil
	case user == "":
		return nil, errNoIdentity
	}
	return nil, noSuchUser(user)
}

// PermitConn returns nil if the caller on such a connection has the access. It waits
// out a short outage, since a telnet client does not send its lines again.
func (g *Gate) PermitConn(conn net.Conn, need httpkit.Access) error {
	return g.users.policy.Persist(func() error {
		caller, err := g.IdentifyConn(conn)
		if err != nil {
			return err
		}
		return caller.Permit(need)
	})
}

func noSuchUser(user string) error {
	return fmt.Errorf("%w: the connection is in the name of %q, but there is no such user", access.ErrUnauthenticated, user)
}

func (g *Gate) trustedUser(address netip.Addr) string {
	var narrowest Trust
	for _, t := range g.opts.Trusted {
		if t.Range.Contains(address) && t.Range.Bits() > narrowest.Range.Bits() {
			narrowest = t
		}
	}
	return narrowest.User
}

// certifiedUser returns the common name of a verified client certificate, if there is
// one, and whether conn has TLS at all.
func certifiedUser(conn net.Conn) (user string, secure bool) {
	for {
		switch c := conn.(type) {
		case *tls.Conn:
			if chains := c.ConnectionState().VerifiedChains; len(chains) > 0 {
				user = chains[0][0].Subject.CommonName
			}
			return user, true
		case interface{ NetConn() net.Conn }:
			conn = c.NetConn()
		default:
			return "", false
		}
	}
}

func addressOf(addr net.Addr) netip.Addr {
	tcp, _ := addr.(*net.TCPAddr) // nil gives the address that no range holds
	return tcp.AddrPort().Addr().Unmap().WithZone("")
}
