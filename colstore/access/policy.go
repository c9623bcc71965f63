package access

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore/service"
)

// Grant gives rights on a scope to a user or, with a leading '@', to a group.
type Grant struct {
	Grantee string `json:"grantee"`
	Scope   Scope  `json:"scope"`
	Rights  Rights `json:"rights"`
}

// Policy is the grants and labels in force. It is safe for concurrent use, and
// answers from memory without a lock. Its methods do not ask who is calling.
type Policy struct {
	tables service.Service
	peers  Peers // nil on a single node
	state  atomic.Pointer[state]
	turn   chan struct{} // is full during Exclusively
	life   context.Context
	end    context.CancelFunc

	// mu orders reloads, so that an older state never replaces a newer.
	mu             sync.Mutex
	included       []func(context.Context) error
	poller, expiry *time.Timer
}

// state is the policy at one moment. It never changes once it is published.
type state struct {
	users, groups map[string]*holding
	labels        []string          // sorted
	heirs         map[orphan]string // empty for an orphan that has none
	doubt         error             // if set, the rest may be outdated, and gives no right
}

// holding is what one grantee has been given.
type holding struct {
	grants map[Scope]Rights
	labels []string // sorted

	// These index the grants.
	within   map[Scope]Rights   // on any part of a namespace or table
	families map[Scope][]string // by table
}

func (h *holding) grant(scope Scope, rights Rights) {
	h.grants[scope] = rights
	h.within[Namespace(scope.Namespace)] |= rights
	h.within[scope.table()] |= rights
	if scope.Family != "" {
		h.families[scope.table()] = append(h.families[scope.table()], scope.Family)
	}
}

// Allows reports whether who has all of the rights on a scope. It does not allocate.
func (p *Policy) Allows(who *Principal, rights Rights, scope Scope) bool {
	return p.state.Load().rights(who, scope)&rights == rights
}

// Check is [Policy.Allows] with an error that says what is lacking: ErrDenied,
// ErrUnauthenticated for nobody, or that of [Policy.Current].
func (p *Policy) Check(who *Principal, rights Rights, scope Scope) error {
	return p.state.Load().check(who, rights, scope)
}

// CheckLastKnown is Check by the grants that were read last, even if they may be outdated.
func (p *Policy) CheckLastKnown(who *Principal, rights Rights, scope Scope) error {
	s := *p.state.Load()
	s.doubt = nil
	return s.check(who, rights, scope)
}

func (s *state) check(who *Principal, rights Rights, scope Scope) error {
	if lacking := rights &^ s.rights(who, scope); lacking != 0 {
		return s.denied(who, lacking.String(), scope)
	}
	return nil
}

func (s *state) denied(who *Principal, lacking string, scope Scope) error {
	if s.doubt != nil {
		return s.doubt
	}
	if who == nil {
		return ErrUnauthenticated
	}
	return fmt.Errorf("%w: user %s lacks %s on %s", ErrDenied, who.Name, lacking, scope)
}

// holdings yields what has been given to who, and to its groups.
func (s *state) holdings(who *Principal) iter.Seq[*holding] {
	return func(yield func(*holding) bool) {
		if who == nil || s.doubt != nil {
			return
		}
		if h := s.users[who.Name]; h != nil && !yield(h) {
			return
		}
		for _, group := range who.Groups {
			if h := s.groups[group]; h != nil && !yield(h) {
				return
			}
		}
	}
}

// rights returns those that who has on the whole of a scope.
func (s *state) rights(who *Principal, scope Scope) (rights Rights) {
	if who != nil && who.Superuser && s.doubt == nil {
		return All
	}
	for h := range s.holdings(who) {
		rights |= h.grants[Global()] | h.grants[Namespace(scope.Namespace)] | h.grants[scope.table()] | h.grants[scope]
	}
	return rights
}

// place returns where a grantee's holding is kept.
func (s *state) place(grantee string) (_ map[string]*holding, name string) {
	if group, ok := strings.CutPrefix(grantee, "@"); ok {
		return s.groups, group
	}
	return s.users, grantee
}

func (s *state) grants(yield func(Grant) bool) {
	for prefix, holdings := range map[string]map[string]*holding{"": s.users, "@": s.groups} {
		for name, h := range holdings {
			for scope, rights := range h.grants {
				if !yield(Grant{prefix + name, scope, rights}) {
					return
				}
			}
		}
	}
}

// Grants returns all grants, in order of scope and grantee.
func (p *Policy) Grants() []Grant {
	return slices.SortedFunc(p.state.Load().grants, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Scope.Namespace, b.Scope.Namespace), cmp.Compare(a.Scope.Table, b.Scope.Table),
			cmp.Compare(a.Scope.Family, b.Scope.Family), cmp.Compare(a.Grantee, b.Grantee))
	})
}
