package access

import (
	"context"
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// Control is how a caller sees and changes the policy. A [Guard] is one, and so is a
// client of a server.
type Control interface {
	WhoAmI(ctx context.Context) (Principal, error)
	// Grant replaces a grantee's rights on exactly one scope; no rights revoke them.
	// It needs Admin on the scope.
	Grant(ctx context.Context, g Grant) error
	// Grants returns the caller's own and its groups', and all on scopes where it has Admin.
	Grants(ctx context.Context) ([]Grant, error)

	// AddLabels defines visibility labels. Like the calls below, it needs global Admin.
	AddLabels(ctx context.Context, labels ...string) error
	Labels(ctx context.Context) ([]string, error)
	// SetAuths adds to the labels that a user or an @group holds, and ClearAuths takes from them.
	SetAuths(ctx context.Context, grantee string, labels ...string) error
	ClearAuths(ctx context.Context, grantee string, labels ...string) error
	// Auths returns the labels given to a grantee. Anyone may ask for its own or its groups'.
	Auths(ctx context.Context, grantee string) ([]string, error)
}

// WhoAmI implements [Control].
func (g *Guard) WhoAmI(ctx context.Context) (Principal, error) {
	if who := From(ctx); who != nil {
		return *who, nil
	}
	return Principal{}, ErrUnauthenticated
}

// Grant implements [Control].
func (g *Guard) Grant(ctx context.Context, grant Grant) error {
	return g.policy.Exclusively(ctx, func(ctx context.Context) error {
		c := g.caller(ctx)
		if err := c.need(Admin, grant.Scope); err != nil {
			return err
		}
		if ruling := c.ruling(grant.Scope); ruling != grant.Scope {
			return invalid("table %s has no grants of its own: those on %s hold for it", grant.Scope.TableName(), ruling)
		}
		if err := g.exists(ctx, grant.Scope); err != nil {
			return err
		}
		return g.policy.Grant(ctx, grant)
	})
}

// exists refuses a scope whose grants would fall to whoever makes it.
func (g *Guard) exists(ctx context.Context, s Scope) error {
	switch {
	case s.Table != "":
		d, err := g.tables.Outline(ctx, s.TableName())
		if err == nil && s.Family != "" && !hasFamily(d.Schema, s.Family) {
			return fmt.Errorf("%w: %s", colstore.ErrNoFamily, s.Family)
		}
		return err
	case s.Namespace != "":
		return service.CheckNamespace(ctx, g.tables, s.Namespace)
	}
	return nil
}

// Grants implements [Control].
func (g *Guard) Grants(ctx context.Context) ([]Grant, error) {
	c := g.caller(ctx)
	if err := c.known(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(g.policy.Grants(), func(grant Grant) bool {
		return !c.who.is(grant.Grantee) && c.rights(grant.Scope)&Admin == 0
	}), nil
}

// AddLabels implements [Control].
func (g *Guard) AddLabels(ctx context.Context, labels ...string) error {
	if err := g.caller(ctx).need(Admin, Global()); err != nil {
		return err
	}
	return g.policy.addLabels(ctx, labels)
}

// Labels implements [Control].
func (g *Guard) Labels(ctx context.Context) ([]string, error) {
	c := g.caller(ctx)
	if err := c.need(Admin, Global()); err != nil {
		return nil, err
	}
	return slices.Clone(c.policy.labels), nil
}

// SetAuths implements [Control].
func (g *Guard) SetAuths(ctx context.Context, grantee string, labels ...string) error {
	if err := g.caller(ctx).need(Admin, Global()); err != nil {
		return err
	}
	return g.policy.setHeld(ctx, grantee, labels, true)
}

// ClearAuths implements [Control].
func (g *Guard) ClearAuths(ctx context.Context, grantee string, labels ...string) error {
	if err := g.caller(ctx).need(Admin, Global()); err != nil {
		return err
	}
	return g.policy.setHeld(ctx, grantee, labels, false)
}

// Auths implements [Control].
func (g *Guard) Auths(ctx context.Context, grantee string) ([]string, error) {
	c := g.caller(ctx)
	if err := c.need(Admin, Global()); err != nil && !c.who.is(grantee) {
		return nil, err
	}
	if holdings, name := c.policy.place(grantee); holdings[name] != nil {
		return slices.Clone(holdings[name].labels), nil
	}
	return nil, nil
}
