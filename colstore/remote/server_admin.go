package remote

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
)

// maxAdminSize bounds the JSON of a call, which grows many times over when decoded.
const maxAdminSize = 4 << 20

// adminArgs holds the arguments of any call of service.Admin or access.Control.
type adminArgs struct {
	Namespace string               `json:"namespace,omitzero"`
	Table     string               `json:"table,omitzero"`
	Snapshot  string               `json:"snapshot,omitzero"`
	Action    service.Action       `json:"action,omitzero"`
	Schema    colstore.TableSchema `json:"schema,omitzero"`
	From      colstore.TableSchema `json:"from,omitzero"`
	Key       []byte               `json:"key,omitzero"`
	Splits    [][]byte             `json:"splits,omitzero"`
	Grant     access.Grant         `json:"grant,omitzero"`
	Grantee   string               `json:"grantee,omitzero"`
	Labels    []string             `json:"labels,omitzero"`
}

func adminCalls(svc service.Admin) []wholeCall {
	type ctx = context.Context
	return []wholeCall{
		question(callNodes, func(c ctx, _ *adminArgs) (any, error) { return svc.Nodes(c) }),
		question(callNamespaces, func(c ctx, _ *adminArgs) (any, error) { return svc.Namespaces(c) }),
		question(callTables, func(c ctx, _ *adminArgs) (any, error) { return svc.Tables(c) }),
		question(callOutline, func(c ctx, a *adminArgs) (any, error) { return svc.Outline(c, a.Table) }),
		question(callDescribe, func(c ctx, a *adminArgs) (any, error) { return svc.Describe(c, a.Table) }),
		question(callSnapshots, func(c ctx, _ *adminArgs) (any, error) { return svc.Snapshots(c) }),

		order(callCreateNamespace, func(c ctx, a *adminArgs) error { return svc.CreateNamespace(c, a.Namespace) }),
		order(callDropNamespace, func(c ctx, a *adminArgs) error { return svc.DropNamespace(c, a.Namespace) }),
		order(callCreateTable, func(c ctx, a *adminArgs) error { return svc.CreateTable(c, a.Schema, a.Splits...) }),
		order(callAlter, func(c ctx, a *adminArgs) error { return svc.Alter(c, a.From, a.Schema) }),
		order(callDo, func(c ctx, a *adminArgs) error { return svc.Do(c, a.Table, a.Action) }),
		order(callSplit, func(c ctx, a *adminArgs) error { return svc.Split(c, a.Table, a.Key) }),
		order(callMerge, func(c ctx, a *adminArgs) error { return svc.Merge(c, a.Table, a.Key) }),
		order(callSnapshot, func(c ctx, a *adminArgs) error { return svc.Snapshot(c, a.Table, a.Snapshot) }),
		order(callClone, func(c ctx, a *adminArgs) error { return svc.Clone(c, a.Snapshot, a.Table) }),
		order(callRestore, func(c ctx, a *adminArgs) error { return svc.Restore(c, a.Snapshot) }),
		order(callDeleteSnapshot, func(c ctx, a *adminArgs) error { return svc.DeleteSnapshot(c, a.Snapshot) }),
	}
}

// controlCalls are none unless svc has grants and labels.
func controlCalls(svc service.Service) []wholeCall {
	control, ok := svc.(access.Control)
	if !ok {
		return nil
	}
	type ctx = context.Context
	return []wholeCall{
		question(callWhoAmI, func(c ctx, _ *adminArgs) (any, error) { return control.WhoAmI(c) }),
		question(callGrants, func(c ctx, _ *adminArgs) (any, error) { return control.Grants(c) }),
		question(callLabels, func(c ctx, _ *adminArgs) (any, error) { return control.Labels(c) }),
		question(callAuths, func(c ctx, a *adminArgs) (any, error) { return control.Auths(c, a.Grantee) }),

		order(callGrant, func(c ctx, a *adminArgs) error { return control.Grant(c, a.Grant) }),
		order(callAddLabels, func(c ctx, a *adminArgs) error { return control.AddLabels(c, a.Labels...) }),
		order(callSetAuths, func(c ctx, a *adminArgs) error { return control.SetAuths(c, a.Grantee, a.Labels...) }),
		order(callClearAuths, func(c ctx, a *adminArgs) error { return control.ClearAuths(c, a.Grantee, a.Labels...) }),
	}
}

// order is a call that has no result.
func order(call string, do func(context.Context, *adminArgs) error) wholeCall {
	return question(call, func(ctx context.Context, args *adminArgs) (any, error) { return nil, do(ctx, args) })
}

// question is a call whose arguments and result are JSON.
func question(call string, run func(context.Context, *adminArgs) (any, error)) wholeCall {
	return wholeCall{call, func(ctx context.Context, request []byte) ([]byte, error) {
		if len(request) > maxAdminSize {
			return nil, invalid(fmt.Errorf("a schema and its split keys may take %d bytes as JSON, not %d", maxAdminSize, len(request)))
		}
		var args adminArgs
		if err := json.Unmarshal(request, &args); err != nil {
			return nil, invalid(err)
		}
		result, err := run(ctx, &args)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}}
}
