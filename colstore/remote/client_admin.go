package remote

import (
	"context"
	"encoding/json"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

func ask[Result any](ctx context.Context, c *Client, call string, args adminArgs) (result Result, _ error) {
	request, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	answer, err := c.call(ctx, call, request)
	if err != nil {
		return result, err
	}
	err = json.Unmarshal(answer, &result)
	return result, c.broken(ctx, err)
}

func (c *Client) order(ctx context.Context, call string, args adminArgs) error {
	_, err := ask[struct{}](ctx, c, call, args)
	return err
}

// Nodes implements [service.Admin].
func (c *Client) Nodes(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, c, callNodes, adminArgs{})
}

// Namespaces implements [service.Admin].
func (c *Client) Namespaces(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, c, callNamespaces, adminArgs{})
}

// CreateNamespace implements [service.Admin].
func (c *Client) CreateNamespace(ctx context.Context, name string) error {
	return c.order(ctx, callCreateNamespace, adminArgs{Namespace: name})
}

// DropNamespace implements [service.Admin].
func (c *Client) DropNamespace(ctx context.Context, name string) error {
	return c.order(ctx, callDropNamespace, adminArgs{Namespace: name})
}

// Tables implements [service.Admin].
func (c *Client) Tables(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, c, callTables, adminArgs{})
}

// Outline implements [service.Admin].
func (c *Client) Outline(ctx context.Context, table string) (service.Description, error) {
	return ask[service.Description](ctx, c, callOutline, adminArgs{Table: table})
}

// Describe implements [service.Admin].
func (c *Client) Describe(ctx context.Context, table string) (service.Description, error) {
	return ask[service.Description](ctx, c, callDescribe, adminArgs{Table: table})
}

// CreateTable implements [service.Admin].
func (c *Client) CreateTable(ctx context.Context, schema colstore.TableSchema, splits ...[]byte) error {
	return c.order(ctx, callCreateTable, adminArgs{Schema: schema, Splits: splits})
}

// Alter implements [service.Admin].
func (c *Client) Alter(ctx context.Context, from, to colstore.TableSchema) error {
	return c.order(ctx, callAlter, adminArgs{From: from, Schema: to})
}

// Do implements [service.Admin].
func (c *Client) Do(ctx context.Context, table string, action service.Action) error {
	return c.order(ctx, callDo, adminArgs{Table: table, Action: action})
}

// Split implements [service.Admin].
func (c *Client) Split(ctx context.Context, table string, key []byte) error {
	return c.order(ctx, callSplit, adminArgs{Table: table, Key: key})
}

// Merge implements [service.Admin].
func (c *Client) Merge(ctx context.Context, table string, key []byte) error {
	return c.order(ctx, callMerge, adminArgs{Table: table, Key: key})
}

// Snapshots implements [service.Admin].
func (c *Client) Snapshots(ctx context.Context) ([]colstore.SnapshotInfo, error) {
	return ask[[]colstore.SnapshotInfo](ctx, c, callSnapshots, adminArgs{})
}

// Snapshot implements [service.Admin].
func (c *Client) Snapshot(ctx context.Context, table, snapshot string) error {
	return c.order(ctx, callSnapshot, adminArgs{Table: table, Snapshot: snapshot})
}

// Clone implements [service.Admin].
func (c *Client) Clone(ctx context.Context, snapshot, table string) error {
	return c.order(ctx, callClone, adminArgs{Snapshot: snapshot, Table: table})
}

// Restore implements [service.Admin].
func (c *Client) Restore(ctx context.Context, snapshot string) error {
	return c.order(ctx, callRestore, adminArgs{Snapshot: snapshot})
}

// DeleteSnapshot implements [service.Admin].
func (c *Client) DeleteSnapshot(ctx context.Context, snapshot string) error {
	return c.order(ctx, callDeleteSnapshot, adminArgs{Snapshot: snapshot})
}
