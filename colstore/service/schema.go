package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// CheckNamespace fails with colstore.ErrNoNamespace unless svc lists the name.
func CheckNamespace(ctx context.Context, svc Admin, name string) error {
	all, err := svc.Namespaces(ctx)
	if err == nil && !slices.Contains(all, name) {
		return fmt.Errorf("%w: %s", colstore.ErrNoNamespace, name)
	}
	return err
}

// ChangeSchema alters a table by what change does to its present schema. If someone
// else alters the table meanwhile, it calls change again on their result.
func ChangeSchema(ctx context.Context, svc Admin, table string, change func(*colstore.TableSchema) error) error {
	for ctx.Err() == nil {
		description, err := svc.Outline(ctx, table)
		if err != nil {
			return err
		}
		from := asSent(description.Schema)
		if err := change(&description.Schema); err != nil {
			return err
		}
		if err := svc.Alter(ctx, from, description.Schema); !errors.Is(err, ErrSchemaChanged) {
			return err
		}
	}
	return ctx.Err()
}

// asSent returns a deep copy of a schema as a network's other side sees it, with no
// empty map and only valid UTF-8.
func asSent(schema colstore.TableSchema) (sent colstore.TableSchema) {
	text, _ := json.Marshal(schema) // plain data cannot fail
	_ = json.Unmarshal(text, &sent)
	return sent
}
