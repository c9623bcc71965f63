package thrift

import "strings"

// arguments has room for those of every method.
type arguments struct {
	table, filter           string
	row, stopRow            []byte
	column, value           []byte // nil only if left out
	rows, columns, values   [][]byte
	timestamp               *int64
	amount                  int64
	count                   int32 // of versions, or of rows from a scanner
	scanner, batch          int32
	sorted, reversed, cache bool
	mutation                mutation
	mutations               []mutation
	batches                 []batchMutation
	increments              []increment
	families                []columnDescriptor
	attributes              attributes
}

func newArguments() *arguments { return &arguments{count: 1, cache: true} }

// fields returns the places of the arguments that a method's signature names.
func (a *arguments) fields(signature string) fields {
	targets := make(fields, 0, 8)
	for name := range strings.FieldsSeq(signature) {
		targets = append(targets, a.field(name))
	}
	return targets
}

func (a *arguments) field(name string) any {
	switch name {
	case "_":
		return nil
	case "table":
		return &a.table
	case "row":
		return &a.row
	case "stopRow":
		return &a.stopRow
	case "rows":
		return &a.rows
	case "column":
		return &a.column
	case "columns":
		return &a.columns
	case "value":
		return &a.value
	case "timestamp":
		return &a.timestamp
	case "amount":
		return &a.amount
	case "count":
		return &a.count
	case "scanner":
		return &a.scanner
	case "mutation":
		return &a.mutation
	case "mutations":
		return &a.mutations
	case "batches":
		return &a.batches
	case "increments":
		return &a.increments
	case "families":
		return &a.families
	case "attributes":
		return &a.attributes
	case "TIncrement":
		return a.fields("table row column amount")
	case "TAppend":
		return fields{&a.table, &a.row, &a.columns, &a.values}
	case "TScan": // field 5, caching, is only a hint
		return fields{&a.row, &a.stopRow, &a.timestamp, &a.columns, nil, &a.filter, &a.batch, &a.sorted, &a.reversed, &a.cache}
	}
	panic("thrift: no argument is called " + name)
}
