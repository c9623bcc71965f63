package rest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/httpkit"
)

// maxCells bounds the cells of one write.
const maxCells = 100_000

var errTooManyCells = fmt.Errorf("%w: the limit is %d cells", httpkit.ErrTooLarge, maxCells)

// sentRow is a row of a write, as the client gave it.
type sentRow struct {
	key   []byte
	cells []sentCell
}

type sentCell struct {
	column    []byte
	timestamp int64  // latest if none was given
	value     []byte // nil if none was given
}

var parsers fastjson.ParserPool

// cellSetReader decodes a CellSet, and keeps its first error for the end.
type cellSetReader struct {
	decoded []byte // every key, column and value
	cells   int
	err     error
}

// readCellSet returns rows that share no memory with body.
func readCellSet(body []byte) ([]sentRow, error) {
	// The parser's tree grows with these marks. Base64 has none, and a cell needs at most seven.
	if bytes.Count(body, []byte(","))+bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) > 8*maxCells {
		return nil, errTooManyCells
	}
	parser := parsers.Get()
	defer parsers.Put(parser)
	root, err := parser.ParseBytes(body)
	if err != nil {
		return nil, malformed("the body is not JSON: %.200v", err)
	}
	var rows []sentRow
	c := cellSetReader{decoded: make([]byte, 0, base64.StdEncoding.DecodedLen(len(body)))}
	c.fields("CellSet", root, func(name []byte, v *fastjson.Value) bool {
		if string(name) != "Row" {
			return false
		}
		for _, row := range items(v) {
			rows = append(rows, c.row(row))
		}
		return true
	})
	if c.cells > maxCells {
		return nil, errTooManyCells
	}
	return rows, c.err
}

// items takes a lone object for a list of one, as HBase does.
func items(v *fastjson.Value) []*fastjson.Value {
	if v.Type() == fastjson.TypeArray {
		return v.GetArray()
	}
	return []*fastjson.Value{v}
}

func (c *cellSetReader) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// fields shows read each field that is not null. read says whether it knows the name.
func (c *cellSetReader) fields(what string, v *fastjson.Value, read func(name []byte, v *fastjson.Value) bool) {
	if v.Type() != fastjson.TypeObject {
		c.fail(malformed("a %s must be a JSON object, not %s", what, v.Type()))
	}
	v.GetObject().Visit(func(name []byte, v *fastjson.Value) {
		if c.err == nil && v.Type() != fastjson.TypeNull && !read(name, v) {
			c.fail(malformed(`a %s has no field %.40q: send {"Row":[{"key":..,"Cell":[{"column":..,"$":..}]}]}`, what, name))
		}
	})
}

func (c *cellSetReader) row(v *fastjson.Value) (row sentRow) {
	c.fields("Row", v, func(name []byte, v *fastjson.Value) bool {
		switch string(name) {
		case "key":
			row.key = c.bytes(name, v)
		case "Cell":
			cells := items(v)
			row.cells, c.cells = slices.Grow(row.cells, len(cells)), c.cells+len(cells)
			for _, cell := range cells {
				row.cells = append(row.cells, c.cell(cell))
			}
		default:
			return false
		}
		return true
	})
	return row
}

func (c *cellSetReader) cell(v *fastjson.Value) sentCell {
	cell := sentCell{timestamp: latest}
	c.fields("Cell", v, func(name []byte, v *fastjson.Value) bool {
		switch string(name) {
		case "column":
			cell.column = c.bytes(name, v)
		case "$":
			cell.value = c.bytes(name, v)
		case "timestamp":
			var digits [24]byte
			var err error
			cell.timestamp, err = parseTimestamp(bytes.Trim(v.MarshalTo(digits[:0]), `"`))
			c.fail(err)
		default:
			return false
		}
		return true
	})
	return cell
}

func (c *cellSetReader) bytes(name []byte, v *fastjson.Value) []byte {
	start := len(c.decoded)
	text, err := v.StringBytes()
	if err == nil {
		c.decoded, err = base64.StdEncoding.AppendDecode(c.decoded, text)
	}
	if err != nil {
		c.fail(malformed("the field %q must be a string of padded base64, not %.40s", name, v))
	}
	return slices.Clip(c.decoded[start:])
}
