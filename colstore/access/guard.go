package access

import (
	"context"
	"fmt"

	"github.com/halitedb/halite/colstore/service"
)

// serverNamespace holds the tables that no one reaches through a Guard, not even a
// superuser.
const serverNamespace = "hbase"

// GuardOptions configure a Guard.
type GuardOptions struct {
	// Follows maps tables that have no grants of their own to the table whose grants
	// hold for them. Only a grant on the whole of that table counts.
	Follows map[string]string
}

// Guard is a Service that passes on only the calls that their context's principal
// may make. docs/grants.md says which those are.
//
// It sets the Authorizations of reads and mutations to the labels that the principal
// holds. A caller can only narrow them, by listing Labels.
//
// A name gains or loses its table, namespace or snapshot, and a grant is made, only
// within [Policy.Exclusively], so that no grant passes to a later bearer of the name.
type Guard struct {
	tables  service.Service
	policy  *Policy
	follows map[Scope]Scope
	scans   scanCount
}

var (
	_ service.Service = (*Guard)(nil)
	_ Control         = (*Guard)(nil)
)

// NewGuard guards tables with a policy.
func NewGuard(tables service.Service, policy *Policy, options GuardOptions) *Guard {
	g := &Guard{tables: tables, policy: policy, follows: map[Scope]Scope{}}
	for follower, leader := range options.Follows {
		g.follows[Table(follower)] = Table(leader)
	}
	return g
}

// caller is a principal under the policy of one moment.
type caller struct {
	who     *Principal
	policy  *state
	follows map[Scope]Scope
}

func (g *Guard) caller(ctx context.Context) caller {
	return caller{From(ctx), g.policy.state.Load(), g.follows}
}

// known refuses nobody, and everybody while the policy is in doubt.
func (c caller) known() error {
	if c.who == nil {
		return ErrUnauthenticated
	}
	return c.policy.doubt
}

// ruling returns the scope whose grants decide about s.
func (c caller) ruling(s Scope) Scope {
	if leader, ok := c.follows[s.table()]; ok {
		return leader
	}
	return s
}

func (s Scope) isServers() bool { return s.Namespace == serverNamespace && s.Table != "" }

// rights returns those on the whole of a scope.
func (c caller) rights(s Scope) Rights {
	if s.isServers() {
		return 0
	}
	return c.policy.rights(c.who, c.ruling(s))
}

// rightsWithin returns those on a scope or on any part of it.
func (c caller) rightsWithin(s Scope) Rights {
	rights := c.rights(s)
	if rights == All || s.isServers() || c.ruling(s) != s {
		return rights
	}
	for h := range c.policy.holdings(c.who) {
		rights |= h.within[s]
	}
	return rights
}

// need refuses a caller who lacks one of the rights.
func (c caller) need(rights Rights, s Scope) error {
	if lacking := rights &^ c.rights(s); lacking != 0 {
		return c.lacks(lacking.String(), s)
	}
	return nil
}

func (c caller) lacks(rights string, s Scope) error {
	if c.who != nil && s.isServers() {
		return fmt.Errorf("%w: the tables of the namespace %s are the server's own", ErrDenied, serverNamespace)
	}
	return c.policy.denied(c.who, rights, c.ruling(s))
}
