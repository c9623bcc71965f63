package tabledump

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/visibility"
)

// ErrHeader means that the lines which follow cannot be read.
var ErrHeader = errors.New("not the header of a table's export that this version of Halite reads")

var (
	errCutShort = errors.New("the export is incomplete: it has no end line")
	errNotCell  = errors.New("not a cell: [ROW, FAMILY, QUALIFIER, TIMESTAMP, VALUE], and perhaps a VISIBILITY")
)

// A Reader takes the lines of one export, or of several that were joined.
type Reader struct {
	header *Header // nil outside an export
	lines  int64   // that stood for cells
	parser fastjson.Parser
	cell   colstore.Cell
}

// Next reads a line, which gives a header, a cell or neither. The cell is valid
// until the next call. A header may come with the error of the export before it.
func (r *Reader) Next(line []byte) (*Header, *colstore.Cell, error) {
	switch line = bytes.TrimSpace(line); {
	case len(line) == 0:
		return nil, nil, nil
	case r.header == nil || bytes.HasPrefix(line, []byte(Magic)):
		unfinished, header := r.Close(), new(Header)
		if json.Unmarshal(line, header) != nil || header.Version != version {
			return nil, nil, ErrHeader
		}
		r.header, r.lines = header, 0
		return header, nil, unfinished
	case line[0] == '{':
		return nil, nil, r.readEnd(line)
	}
	r.lines++
	if err := r.readCell(line); err != nil {
		return nil, nil, err
	}
	return nil, &r.cell, nil
}

// Close reports whether the last export was cut short.
func (r *Reader) Close() error {
	if r.header == nil {
		return nil
	}
	r.header = nil
	return errCutShort
}

func (r *Reader) readEnd(line []byte) error {
	var last struct{ End *struct{ Cells int64 } }
	if json.Unmarshal(line, &last) != nil || last.End == nil {
		return errNotCell
	}
	if r.header = nil; last.End.Cells != r.lines {
		return fmt.Errorf("the export was written with %d cells, and has %d", last.End.Cells, r.lines)
	}
	return nil
}

func (r *Reader) readCell(line []byte) error {
	value, err := r.parser.ParseBytes(line)
	if err != nil || !utf8.Valid(line) {
		return errors.New("not valid JSON; the line is damaged or was cut short")
	}
	parts := value.GetArray()
	if len(parts) != 5 && len(parts) != 6 {
		return errNotCell
	}
	var errs [4]error
	r.cell.Row, errs[0] = readBytes(parts[0])
	r.cell.Qualifier, errs[1] = readBytes(parts[2])
	r.cell.Timestamp, errs[2] = parts[3].Int64()
	r.cell.Value, errs[3] = readBytes(parts[4])
	if cmp.Or(errs[:]...) != nil {
		return errNotCell
	}
	if r.cell.Visibility = ""; len(parts) == 6 {
		text, err := readBytes(parts[5])
		if err != nil {
			return errNotCell
		}
		r.cell.Visibility = string(text)
		if _, err := visibility.Parse(r.cell.Visibility); err != nil {
			return err
		}
	}
	family := parts[1].GetStringBytes()
	i := slices.IndexFunc(r.header.Families, func(f Family) bool { return f.Name == string(family) })
	if i < 0 {
		return fmt.Errorf("the family %q is not in the export's first line", family)
	}
	r.cell.Family = r.header.Families[i].Name
	return nil
}

func readBytes(v *fastjson.Value) ([]byte, error) {
	if v.Type() != fastjson.TypeObject || !v.Exists("base64") {
		return v.StringBytes()
	}
	text, err := v.Get("base64").StringBytes()
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendDecode(nil, text)
}
