package remote

import (
	"context"

	"github.com/halitedb/halite/colstore/access"
)

var _ access.Control = (*Client)(nil)

// WhoAmI implements [access.Control].
func (c *Client) WhoAmI(ctx context.Context) (access.Principal, error) {
	return ask[access.Principal](ctx, c, callWhoAmI, adminArgs{})
}

// Grant implements [access.Control].
func (c *Client) Grant(ctx context.Context, g access.Grant) error {
	return c.order(ctx, callGrant, adminArgs{Grant: g})
}

// Grants implements [access.Control].
func (c *Client) Grants(ctx context.Context) ([]access.Grant, error) {
	return ask[[]access.Grant](ctx, c, callGrants, adminArgs{})
}

// AddLabels implements [access.Control].
func (c *Client) AddLabels(ctx context.Context, labels ...string) error {
	return c.order(ctx, callAddLabels, adminArgs{Labels: labels})
}

// Labels implements [access.Control].
func (c *Client) Labels(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, c, callLabels, adminArgs{})
}

// SetAuths implements [access.Control].
func (c *Client) SetAuths(ctx context.Context, grantee string, labels ...string) error {
	return c.order(ctx, callSetAuths, adminArgs{Grantee: grantee, Labels: labels})
}

// ClearAuths implements [access.Control].
func (c *Client) ClearAuths(ctx context.Context, grantee string, labels ...string) error {
	return c.order(ctx, callClearAuths, adminArgs{Grantee: grantee, Labels: labels})
}

// Auths implements [access.Control].
func (c *Client) Auths(ctx context.Context, grantee string) ([]string, error) {
	return ask[[]string](ctx, c, callAuths, adminArgs{Grantee: grantee})
}
