package access

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Why a request is refused.
var (
	ErrUnauthenticated = errors.New("authentication is needed")
	ErrDenied          = errors.New("access denied")
)

// Principal is who is asking. It never changes once it is shared, and nil is nobody.
type Principal struct {
	Name string `json:"name"`
	// Groups are named without the '@' that marks them as grantees.
	Groups []string `json:"groups,omitempty"`
	// Superuser has every right and sees every cell, whatever is granted.
	Superuser bool `json:"superuser,omitempty"`
}

// System is the server itself, and every client while authentication is off. It is
// the only principal without a name.
var System = &Principal{Superuser: true}

type principalKey struct{}

// With returns a context whose calls are made by p.
func With(ctx context.Context, p *Principal) context.Context {
	return WithCurrent(ctx, func() *Principal { return p })
}

// WithCurrent is [With] for work that lasts, during which a user may be removed or
// change groups. current is asked at every check, so it must be quick and safe for
// concurrent use.
func WithCurrent(ctx context.Context, current func() *Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, current)
}

// From returns who makes the calls of ctx, or nil.
func From(ctx context.Context) *Principal { return currentOf(ctx)() }

// NameOf returns the name of who makes the calls of ctx, which is empty for nobody.
func NameOf(ctx context.Context) string {
	if who := From(ctx); who != nil {
		return who.Name
	}
	return ""
}

func currentOf(ctx context.Context) func() *Principal {
	if current, ok := ctx.Value(principalKey{}).(func() *Principal); ok {
		return current
	}
	return func() *Principal { return nil }
}

// is reports whether a grantee is p or one of its groups.
func (p *Principal) is(grantee string) bool {
	if group, isGroup := strings.CutPrefix(grantee, "@"); isGroup {
		return p != nil && slices.Contains(p.Groups, group)
	}
	return p != nil && p.Name == grantee
}
