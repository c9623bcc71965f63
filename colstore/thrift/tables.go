package thrift

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/attribute"
)

// columnDescriptor is a family as Thrift describes it.
type columnDescriptor struct {
	name, compression, bloom string
	versions, ttl            int32
	inMemory, blockCache     bool
}

func (d *columnDescriptor) fields() fields {
	*d = columnDescriptor{versions: 3, compression: "NONE", bloom: "NONE"}
	return fields{&d.name, &d.versions, &d.compression, &d.inMemory, &d.bloom, nil, nil, &d.blockCache, &d.ttl}
}

func (d columnDescriptor) schema() (colstore.FamilySchema, error) {
	if d.ttl <= 0 {
		d.ttl = attribute.Forever
	}
	family := attribute.NewFamily(strings.TrimSuffix(d.name, ":"))
	set := func(name string, value any) error { return attribute.SetFamily(&family, name, fmt.Sprint(value)) }
	// IN_MEMORY comes last, to win over a BLOCKCACHE that is false only by default.
	err := errors.Join(set("VERSIONS", d.versions), set("COMPRESSION", d.compression), set("BLOOMFILTER", d.bloom),
		set("TTL", d.ttl), set("BLOCKCACHE", d.blockCache), set("IN_MEMORY", d.inMemory))
	return family, err
}

// family writes a ColumnDescriptor.
func (e *encoder) family(family colstore.FamilySchema) {
	values := map[string]string{}
	for _, a := range attribute.OfFamily(family) {
		values[a.Name] = a.Value
	}
	number := func(name string) int32 {
		n, _ := strconv.ParseInt(values[name], 10, 32) // too large a value becomes the largest
		return int32(n)
	}
	e.begin()
	e.textField(1, family.Name+":")
	e.i32Field(2, number("VERSIONS"))
	e.textField(3, values["COMPRESSION"])
	e.boolField(4, values["IN_MEMORY"] == "true")
	e.textField(5, values["BLOOMFILTER"])
	e.i32Field(6, 0)
	e.i32Field(7, 0)
	e.boolField(8, values["BLOCKCACHE"] == "true")
	e.i32Field(9, number("TTL"))
	e.end()
}

func (c *connection) tableNames(*arguments) (result, error) {
	names, err := c.service.Tables(c.ctx)
	return func(e *encoder) {
		e.listField(returned, thrift.STRING, len(names))
		for _, name := range names {
			e.text(name)
		}
	}, err
}

func (c *connection) createTable(a *arguments) (result, error) {
	table := colstore.TableSchema{Name: a.table}
	for _, d := range a.families {
		family, err := d.schema()
		if err != nil {
			return nil, err
		}
		table.Families = append(table.Families, family)
	}
	return nil, c.service.CreateTable(c.ctx, table)
}

func action(what service.Action) func(*connection, *arguments) (result, error) {
	return func(c *connection, a *arguments) (result, error) { return nil, c.service.Do(c.ctx, a.table, what) }
}

// compact takes the name of a table, or that of a region to stand for its table.
func (c *connection) compact(a *arguments) (result, error) {
	table, _, _ := strings.Cut(a.table, ",")
	return nil, c.service.Do(c.ctx, table, service.Compact)
}

func (c *connection) isEnabled(a *arguments) (result, error) {
	table, err := c.service.Outline(c.ctx, a.table)
	return func(e *encoder) { e.boolField(returned, table.Enabled) }, err
}

func (c *connection) families(a *arguments) (result, error) {
	table, err := c.service.Outline(c.ctx, a.table)
	return func(e *encoder) {
		e.mapField(returned, len(table.Schema.Families))
		for _, family := range table.Schema.Families {
			e.text(family.Name + ":")
			e.family(family)
		}
	}, err
}

// regions numbers the regions from 1, and places them at their nodes or, without a cluster,
// at this gateway.
func (c *connection) regions(a *arguments) (result, error) {
	table, err := c.service.Describe(c.ctx, a.table)
	if err != nil && !errors.Is(err, colstore.ErrNoTable) {
		return nil, err
	}
	return func(e *encoder) {
		e.listField(returned, thrift.STRUCT, len(table.Regions))
		for i, region := range table.Regions {
			host, portText, _ := net.SplitHostPort(table.NodeOf(i, c.conn.LocalAddr().String())) // empty, unless the listener is TCP
			port, _ := strconv.ParseUint(portText, 10, 16)
			e.begin()
			e.binaryField(1, region.Start)
			e.binaryField(2, region.End)
			e.i64Field(3, int64(i+1))
			e.textField(4, table.RegionName(i))
			e.i8Field(5, 1)
			e.textField(6, host)
			e.i32Field(7, int32(port))
			e.end()
		}
	}, nil
}
