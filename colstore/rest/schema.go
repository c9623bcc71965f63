package rest

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/attribute"
)

// The fields of a schema that are not attributes.
const (
	nameField     = "name"
	familiesField = "ColumnSchema"
)

func (g *Gateway) tableExists(r *request) error {
	_, err := g.svc.Outline(r.ctx, r.table)
	return err
}

func (g *Gateway) showSchema(r *request) error {
	table, err := g.svc.Outline(r.ctx, r.table)
	if err != nil {
		return err
	}
	var families []object
	for _, f := range table.Schema.Families {
		families = append(families, describe(f.Name, attribute.OfFamily(f)))
	}
	model := describe(table.Schema.Name, attribute.OfTable(table.Schema))
	model[familiesField], model["IS_META"] = families, "false"
	return r.respond(model)
}

func describe(name string, attributes []attribute.Attribute) object {
	model := object{nameField: name}
	for _, a := range attributes {
		model[a.Name] = a.Value
	}
	return model
}

// sentSchema is a schema as the client gave it.
type sentSchema struct {
	attributes map[string]scalar
	families   []colstore.FamilySchema
}

func (r *request) sentSchema() (sentSchema, error) {
	var fields map[string]json.RawMessage
	if err := r.readModel("schema", &fields); err != nil {
		return sentSchema{}, err
	}
	sent := sentSchema{attributes: map[string]scalar{}}
	var families []map[string]scalar
	for name, field := range fields {
		var value scalar
		var err error
		if name == familiesField {
			err = decodeModel(name, field, &families)
		} else {
			err = decodeModel(name, field, &value)
			sent.attributes[name] = value
		}
		if err != nil {
			return sent, err
		}
	}
	if sent.attributes["IS_ROOT"] == "false" { // old clients still say this of every table
		delete(sent.attributes, "IS_ROOT")
	}
	for _, attributes := range families {
		family := attribute.NewFamily(string(attributes[nameField]))
		if err := setAll(&family, attributes, attribute.SetFamily); err != nil {
			return sent, err
		}
		sent.families = append(sent.families, family)
	}
	return sent, nil
}

func setAll[S any](schema *S, attributes map[string]scalar, set func(*S, string, string) error) error {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if name == nameField {
			continue
		}
		if err := set(schema, name, string(attributes[name])); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gateway) replaceSchema(r *request) error {
	forced := r.flag("force", false)
	if r.badParameter != nil {
		return r.badParameter
	}
	err := g.setSchema(r, func(old colstore.TableSchema, unlisted []colstore.FamilySchema) (colstore.TableSchema, error) {
		if len(unlisted) > 0 && !forced {
			return old, malformed("this would destroy the family %q, which is not listed: POST keeps it, and ?force=true destroys it", unlisted[0].Name)
		}
		return colstore.TableSchema{Name: old.Name, Metadata: old.Metadata}, nil
	})
	r.rc.SetStatusCode(fasthttp.StatusCreated)
	return err
}

func (g *Gateway) updateSchema(r *request) error {
	return g.setSchema(r, func(old colstore.TableSchema, unlisted []colstore.FamilySchema) (colstore.TableSchema, error) {
		old.Families = unlisted
		return old, nil
	})
}

// setSchema creates the table, or lays the sent schema over what keep leaves of the old one.
func (g *Gateway) setSchema(r *request, keep func(old colstore.TableSchema, unlisted []colstore.FamilySchema) (colstore.TableSchema, error)) error {
	sent, err := r.sentSchema()
	if err != nil {
		return err
	}
	change := func(schema *colstore.TableSchema) (err error) {
		families := slices.Clone(sent.families)
		if *schema, err = keep(*schema, inherit(families, schema.Families)); err != nil {
			return err
		}
		schema.Families = append(schema.Families, families...)
		return setAll(schema, sent.attributes, attribute.SetTable)
	}
	for { // someone else may create the table first
		if err := service.ChangeSchema(r.ctx, g.svc, r.table, change); !errors.Is(err, colstore.ErrNoTable) {
			return err
		}
		schema := colstore.TableSchema{Name: r.table}
		if err := change(&schema); err != nil {
			return err
		}
		if err := g.svc.CreateTable(r.ctx, schema); !errors.Is(err, colstore.ErrTableExists) {
			r.rc.SetStatusCode(fasthttp.StatusCreated)
			return err
		}
	}
}

// inherit gives the sent families those settings of their old selves that no
// attribute can express. It returns the old families that were not sent.
func inherit(sent, old []colstore.FamilySchema) (unlisted []colstore.FamilySchema) {
	for _, was := range old {
		i := slices.IndexFunc(sent, func(f colstore.FamilySchema) bool { return f.Name == was.Name })
		if i < 0 {
			unlisted = append(unlisted, was)
			continue
		}
		f := &sent[i]
		f.Metadata, f.Packing, f.TimeWindows = was.Metadata, was.Packing, was.TimeWindows
	}
	return unlisted
}

func (g *Gateway) dropTable(r *request) error {
	if err := g.svc.Do(r.ctx, r.table, service.Disable); err != nil && !errors.Is(err, colstore.ErrDisabled) {
		return err
	}
	return g.svc.Do(r.ctx, r.table, service.Drop)
}
