package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/attribute"
	"github.com/halitedb/halite/colstore/shell/internal/syntax"
)

// draft is a schema that the arguments of create or alter are changing.
type draft struct {
	colstore.TableSchema
	// splitOptions are create's, and nil for alter.
	splitOptions options
	named        []string // the families that the command has spoken of
}

func (s *Shell) create(ctx context.Context, r *request) error {
	var plan splitPlan
	d := draft{TableSchema: colstore.TableSchema{Name: r.table}, splitOptions: plan.options(s.opts.ReadLines)}
	if err := d.change(r.rest); err != nil {
		return err
	}
	splits, err := plan.splits()
	if err == nil {
		err = s.svc.CreateTable(ctx, d.TableSchema, splits...)
	}
	if err == nil {
		s.say("Created table %s", r.table)
	}
	return err
}

func (s *Shell) alter(ctx context.Context, r *request) error {
	if len(r.rest) == 0 {
		return errors.New("nothing to change; see help 'alter'")
	}
	err := service.ChangeSchema(ctx, s.svc, r.table, func(schema *colstore.TableSchema) error {
		d := draft{TableSchema: *schema}
		err := d.change(r.rest)
		*schema = d.TableSchema
		return err
	})
	if err != nil {
		return err
	}
	s.say("Updating all regions with the new schema...")
	return s.alterStatus(ctx, r)
}

// alterStatus has nothing to wait for, since all regions change at once.
func (s *Shell) alterStatus(ctx context.Context, r *request) error {
	d, err := s.svc.Describe(ctx, r.table)
	if err == nil {
		s.say("%d/%[1]d regions updated.", len(d.Regions))
		s.say("Done.")
	}
	return err
}

func (d *draft) change(args []syntax.Value) (err error) {
	for _, arg := range args {
		if hash, ok := arg.(syntax.Hash); ok {
			err = d.changeByHash(hash)
		} else if arg == syntax.Word("READONLY") {
			d.ReadOnly = true
		} else {
			err = each(func(name string) error {
				_, err := d.family(name)
				return err
			})(arg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func familyIndex(t colstore.TableSchema, name string) int {
	return slices.IndexFunc(t.Families, func(f colstore.FamilySchema) bool { return f.Name == name })
}

// name refuses a family's second mention, which would undo or blend with its first.
func (d *draft) name(family string) error {
	if slices.Contains(d.named, family) {
		return fmt.Errorf("family %q is named twice; use one hash, or two commands", family)
	}
	d.named = append(d.named, family)
	return nil
}

// family adds the family if it is new.
func (d *draft) family(name string) (*colstore.FamilySchema, error) {
	if familyIndex(d.TableSchema, name) < 0 {
		d.Families = append(d.Families, attribute.NewFamily(name))
	}
	return &d.Families[familyIndex(d.TableSchema, name)], d.name(name)
}

func (d *draft) deleteFamily(name string) error {
	i := familyIndex(d.TableSchema, name)
	if i < 0 {
		return colstore.ErrNoFamily
	}
	d.Families = slices.Delete(d.Families, i, i+1)
	return d.name(name)
}

func (d *draft) unset(name string) error {
	if _, ok := d.Metadata[name]; ok {
		delete(d.Metadata, name)
		return nil
	}
	return attribute.UnsetTable(&d.TableSchema, name)
}

func (d *draft) changeByHash(hash syntax.Hash) (err error) {
	var name syntax.Value
	var method string
	var attributes syntax.Hash
	for _, pair := range hash {
		switch strings.ToUpper(pair.Key) {
		case "NAME":
			name = pair.Value
		case "METHOD":
			err = text(&method)(pair.Value)
		case "DELETE":
			err = each(d.deleteFamily)(pair.Value)
		default:
			attributes = append(attributes, pair)
		}
		if err != nil {
			return err
		}
	}

	var family *colstore.FamilySchema
	switch {
	case name == nil && (method == "" || method == "table_att"):
	case name != nil && method == "":
		err = scalar(func(name string) (err error) {
			family, err = d.family(name)
			return err
		})(name)
	case name != nil && method == "delete":
		err = each(d.deleteFamily)(name)
	case name != nil && method == "table_att_unset":
		err = each(d.unset)(name)
	default:
		err = errors.New("METHOD is 'delete' or 'table_att_unset' with a NAME, or 'table_att' without one")
	}
	for i := 0; err == nil && i < len(attributes); i++ {
		err = d.set(family, attributes[i])
	}
	return err
}

// set changes an attribute of family or, if that is nil or has none such, of the table.
func (d *draft) set(family *colstore.FamilySchema, pair syntax.Pair) error {
	key := strings.ToUpper(pair.Key)
	switch {
	case d.splitOptions[key] != nil:
		return d.splitOptions.read(syntax.Hash{pair})
	case key == "CONFIGURATION":
		return errors.New("CONFIGURATION: HBase's server settings do not exist in Halite")
	case key == "METADATA" && family != nil:
		return setMetadata(&family.Metadata, pair.Value)
	case key == "METADATA":
		return setMetadata(&d.Metadata, pair.Value)
	}
	value, ok := syntax.Text(pair.Value)
	switch {
	case !ok:
		return fmt.Errorf("%s is not an attribute that takes a list or hash", key)
	case family == nil || attribute.IsOfTable(key):
		return attribute.SetTable(&d.TableSchema, key, value)
	}
	return attribute.SetFamily(family, key, value)
}

func setMetadata(dst *map[string]string, v syntax.Value) error {
	hash, ok := v.(syntax.Hash)
	if *dst == nil {
		*dst = map[string]string{}
	}
	for i := 0; ok && i < len(hash); i++ {
		(*dst)[hash[i].Key], ok = syntax.Text(hash[i].Value)
	}
	if !ok {
		return errors.New("METADATA: expected {'key' => 'value'}")
	}
	return nil
}

func (s *Shell) describe(ctx context.Context, r *request) error {
	d, err := s.svc.Outline(ctx, r.table)
	if err != nil {
		return err
	}
	state := "DISABLED"
	if d.Enabled {
		state = "ENABLED"
	}
	s.say("Table %s is %s", r.table, state)
	if attributes := spellAttributes(attribute.OfTable(d.Schema), d.Schema.Metadata); attributes != "{}" {
		s.say("%s, {TABLE_ATTRIBUTES => %s}", r.table, attributes)
	} else {
		s.say("%s", r.table)
	}
	var families []string
	for _, f := range d.Schema.Families {
		attributes := append([]attribute.Attribute{{Name: "NAME", Value: f.Name}}, attribute.OfFamily(f)...)
		for i, a := range attributes {
			if a.Name == "TTL" && f.TTL == 0 {
				attributes[i].Value = "FOREVER"
			}
		}
		families = append(families, spellAttributes(attributes, f.Metadata))
	}
	s.sayList("COLUMN FAMILIES DESCRIPTION", families)
	return nil
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func quote(s string) string { return "'" + quoteEscaper.Replace(s) + "'" }

// spellAttributes writes a hash that create would take back.
func spellAttributes(attributes []attribute.Attribute, metadata map[string]string) string {
	var pairs, own []string
	for _, a := range attributes {
		pairs = append(pairs, a.Name+" => "+quote(a.Value))
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		own = append(own, quote(key)+" => "+quote(metadata[key]))
	}
	if len(own) > 0 {
		pairs = append(pairs, fmt.Sprintf("METADATA => {%s}", strings.Join(own, ", ")))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
