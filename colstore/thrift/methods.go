package thrift

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
)

// method is one method of the service Hbase.
type method struct {
	run func(*connection, *arguments) (result, error)
	// signature names the arguments, field 1 first.
	signature string
	// throws is the last exception that the method declares. It declares those before it too.
	throws exception
}

// exception is the field of a reply that holds an exception.
type exception int16

const (
	ioError exception = iota + 1
	illegalArgument
	alreadyExists
)

var methods = map[string]method{
	"getTableNames":        {(*connection).tableNames, "", ioError},
	"createTable":          {(*connection).createTable, "table families", alreadyExists},
	"deleteTable":          {action(service.Drop), "table", ioError},
	"enableTable":          {action(service.Enable), "table", ioError},
	"disableTable":         {action(service.Disable), "table", ioError},
	"isTableEnabled":       {(*connection).isEnabled, "table", ioError},
	"compact":              {(*connection).compact, "table", ioError},
	"majorCompact":         {(*connection).compact, "table", ioError},
	"getColumnDescriptors": {(*connection).families, "table", ioError},
	"getTableRegions":      {(*connection).regions, "table", ioError},

	"get":                  {(*connection).getCells, "table row column attributes", ioError},
	"getVer":               {(*connection).getCells, "table row column count attributes", ioError},
	"getVerTs":             {(*connection).getCells, "table row column timestamp count attributes", ioError},
	"getRow":               {(*connection).getRow, "table row attributes", ioError},
	"getRowTs":             {(*connection).getRow, "table row timestamp attributes", ioError},
	"getRowWithColumns":    {(*connection).getRow, "table row columns attributes", ioError},
	"getRowWithColumnsTs":  {(*connection).getRow, "table row columns timestamp attributes", ioError},
	"getRows":              {(*connection).getRows, "table rows attributes", ioError},
	"getRowsTs":            {(*connection).getRows, "table rows timestamp attributes", ioError},
	"getRowsWithColumns":   {(*connection).getRows, "table rows columns attributes", ioError},
	"getRowsWithColumnsTs": {(*connection).getRows, "table rows columns timestamp attributes", ioError},

	"mutateRow":       {(*connection).mutateRow, "table row mutations attributes", illegalArgument},
	"mutateRowTs":     {(*connection).mutateRow, "table row mutations timestamp attributes", illegalArgument},
	"mutateRows":      {(*connection).mutateRows, "table batches attributes", illegalArgument},
	"mutateRowsTs":    {(*connection).mutateRows, "table batches timestamp attributes", illegalArgument},
	"deleteAll":       {(*connection).deleteColumn, "table row column attributes", ioError},
	"deleteAllTs":     {(*connection).deleteColumn, "table row column timestamp attributes", ioError},
	"deleteAllRow":    {(*connection).deleteRow, "table row attributes", ioError},
	"deleteAllRowTs":  {(*connection).deleteRow, "table row timestamp attributes", ioError},
	"checkAndPut":     {(*connection).checkAndPut, "table row column _ value mutation attributes", illegalArgument},
	"atomicIncrement": {(*connection).atomicIncrement, "table row column amount", illegalArgument},
	"increment":       {(*connection).increment, "TIncrement", ioError},
	"incrementRows":   {(*connection).incrementRows, "increments", ioError},
	"append":          {(*connection).append, "TAppend", ioError},

	"scannerOpenWithScan":   {(*connection).scanRange, "table TScan attributes", ioError},
	"scannerOpen":           {(*connection).scanRange, "table row columns attributes", ioError},
	"scannerOpenTs":         {(*connection).scanRange, "table row columns timestamp attributes", ioError},
	"scannerOpenWithStop":   {(*connection).scanRange, "table row stopRow columns attributes", ioError},
	"scannerOpenWithStopTs": {(*connection).scanRange, "table row stopRow columns timestamp attributes", ioError},
	"scannerOpenWithPrefix": {(*connection).scanPrefix, "table row columns attributes", ioError},
	"scannerGet":            {(*connection).scanNext, "scanner", illegalArgument},
	"scannerGetList":        {(*connection).scanNext, "scanner count", illegalArgument},
	"scannerClose":          {(*connection).scanClose, "scanner", illegalArgument},
}

// Methods lists the names of all that a gateway answers, sorted.
func Methods() []string { return slices.Sorted(maps.Keys(methods)) }

// call returns the method's result, or its failure as an exception that it declares.
func (m method) call(c *connection, a *arguments) result {
	if err := m.check(a); err != nil {
		return m.throw(err)
	}
	value, err := m.run(c, a)
	if err != nil {
		return m.throw(err)
	}
	return value
}

func (m method) check(a *arguments) error {
	switch {
	case a.attributes.refusal != nil:
		return a.attributes.refusal
	case a.timestamp == nil && strings.Contains(m.signature, "timestamp"):
		return invalid("the timestamp is missing")
	case a.timestamp != nil && *a.timestamp < 0:
		return invalid("timestamp %d is negative", *a.timestamp)
	case a.count < 1:
		return invalid("cannot return %d rows or versions: ask for at least 1", a.count)
	}
	return nil
}

// javaNames are what HBase's clients look for in the message of an IOError.
var javaNames = map[error]string{
	access.ErrDenied:          "AccessDeniedException",
	access.ErrUnauthenticated: "AccessDeniedException",
	colstore.ErrNoTable:       "TableNotFoundException",
	colstore.ErrNoFamily:      "NoSuchColumnFamilyException",
	colstore.ErrNoNamespace:   "NamespaceNotFoundException",
	colstore.ErrUnavailable:   "NotServingRegionException",
	colstore.ErrDisabled:      "TableNotEnabledException",
	colstore.ErrNotDisabled:   "TableNotDisabledException",
}

func (m method) throw(err error) result {
	kind, message := ioError, err.Error()
	switch {
	case errors.Is(err, colstore.ErrTableExists) && m.throws >= alreadyExists:
		kind = alreadyExists
	case errors.Is(err, colstore.ErrInvalid) && m.throws >= illegalArgument:
		kind = illegalArgument
	}
	for cause, name := range javaNames {
		if errors.Is(err, cause) {
			kind, message = ioError, name+": "+message
		}
	}
	return func(e *encoder) {
		e.field(int16(kind), thrift.STRUCT).begin()
		e.textField(1, strings.ToValidUTF8(message, "\uFFFD"))
		e.end()
	}
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", colstore.ErrInvalid, fmt.Sprintf(format, args...))
}
