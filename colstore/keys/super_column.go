package keys

import (
	"bytes"

	"github.com/halitedb/halite/colstore"
)

// SuperFamily names a column family whose columns are grouped into super columns.
// Each qualifier is the composite key of two [Bytes]: the super column's name and
// the subcolumn's. So a super column is one range of qualifiers, which a read seeks
// to and one marker deletes.
//
// It only builds mutations and selections, so it serves any table: in a store,
// behind a service, or salted.
type SuperFamily string

// SuperColumn is a named group of a row's columns.
type SuperColumn struct {
	Name []byte
	// Cells have the names of the subcolumns as their qualifiers.
	Cells []colstore.Cell
}

// Qualifier returns a subcolumn's qualifier, for increments, checks and the like.
func (SuperFamily) Qualifier(super, sub []byte) []byte { return Encode(Bytes(super), Bytes(sub)) }

// Put adds to m the write of one subcolumn.
func (f SuperFamily) Put(m *colstore.Mutation, super, sub, value []byte) *colstore.Mutation {
	return m.Put(string(f), f.Qualifier(super, sub), value)
}

// Delete adds to m the deletion of a whole super column.
func (f SuperFamily) Delete(m *colstore.Mutation, super []byte) *colstore.Mutation {
	return m.Delete(colstore.Deletion{Columns: f.columns(super)})
}

// DeleteSubcolumn adds to m the deletion of one subcolumn.
func (f SuperFamily) DeleteSubcolumn(m *colstore.Mutation, super, sub []byte) *colstore.Mutation {
	return m.DeleteColumn(string(f), f.Qualifier(super, sub))
}

// Select returns the selection of the named super columns, or else of all.
func (f SuperFamily) Select(supers ...[]byte) colstore.Selection {
	if len(supers) == 0 {
		return colstore.Selection{Columns: []colstore.Columns{{Family: string(f)}}}
	}
	columns := make([]colstore.Columns, len(supers))
	for i, super := range supers {
		columns[i] = f.columns(super)
	}
	return colstore.Selection{Columns: columns}
}

func (f SuperFamily) columns(super []byte) colstore.Columns {
	qualifiers := Prefix(Bytes(super))
	return colstore.Columns{Family: string(f), Start: qualifiers.Start, End: qualifiers.End}
}

// Group sorts the cells that were read of one row into super columns, in order of
// name. It passes over other families.
func (f SuperFamily) Group(cells []colstore.Cell) ([]SuperColumn, error) {
	var supers []SuperColumn
	for _, cell := range cells {
		if cell.Family != string(f) {
			continue
		}
		var name []byte
		if err := Decode(cell.Qualifier, &name, &cell.Qualifier); err != nil {
			return nil, err
		}
		if len(supers) == 0 || !bytes.Equal(supers[len(supers)-1].Name, name) {
			supers = append(supers, SuperColumn{Name: name})
		}
		last := &supers[len(supers)-1]
		last.Cells = append(last.Cells, cell)
	}
	return supers, nil
}
