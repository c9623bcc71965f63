package rest

import (
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
)

// resource is a kind of thing that a path names.
type resource string

const (
	tableRows       resource = "tableRows"
	tableList       resource = "tableList"
	gatewayVersion  resource = "gatewayVersion"
	clusterVersion  resource = "clusterVersion"
	clusterStatus   resource = "clusterStatus"
	namespaceList   resource = "namespaceList"
	oneNamespace    resource = "oneNamespace"
	namespaceTables resource = "namespaceTables"
	tableExistence  resource = "tableExistence"
	tableSchema     resource = "tableSchema"
	tableRegions    resource = "tableRegions"
	multiget        resource = "multiget"
	newScanner      resource = "newScanner"
	oneScanner      resource = "oneScanner"
)

// These words count only as they are typed, so "%73chema" is the row "schema".
var (
	serverResources = map[string]resource{
		"": tableList, "version": gatewayVersion, "version/rest": gatewayVersion, "version/cluster": clusterVersion,
		"status/cluster": clusterStatus, "namespaces": namespaceList,
	}
	tableResources = map[string]resource{"exists": tableExistence, "schema": tableSchema, "regions": tableRegions, "scanner": newScanner}
)

// rowForm is how a path names its rows.
type rowForm uint8

const (
	oneRow    rowForm = iota // row
	rowRange                 // row,endRow
	rowPrefix                // row*
)

// address is a decoded path.
type address struct {
	resource                  resource
	namespace, table, scanner string

	form        rowForm
	row, endRow []byte
	columns     [][]byte // each "family" or "family:qualifier"
	times       []int64  // none, T, or T1 and T2
}

// parseAddress reads a path as it was sent.
func parseAddress(path string) (address, error) {
	path = strings.TrimSuffix(strings.TrimPrefix(path, "/"), "/")
	if found, ok := serverResources[path]; ok {
		return address{resource: found}, nil
	}
	a := address{resource: tableRows}
	var d pathDecoder
	switch parts := strings.SplitN(path, "/", 5); {
	case parts[0] == "namespaces" && len(parts) == 2:
		a.resource, a.namespace = oneNamespace, d.text(parts[1])
	case parts[0] == "namespaces" && len(parts) == 3 && parts[2] == "tables":
		a.resource, a.namespace = namespaceTables, d.text(parts[1])
	case parts[0] == "namespaces" || len(parts) == 1 || parts[1] == "":
		return a, refusal(fasthttp.StatusNotFound, "no such path: try /TABLE/ROW, /TABLE/* or /TABLE/schema")
	case len(parts) > 4:
		return a, malformed("the path has more parts than /TABLE/ROW/COLUMNS/TIME: write a slash in a key as %%2F")
	default:
		a.table = d.text(parts[0])
		d.inTable(&a, parts[1], parts[2:])
	}
	return a, d.err
}

// pathDecoder undoes percent-encoding, and keeps an error for the end.
type pathDecoder struct{ err error }

func (d *pathDecoder) text(raw string) string {
	text, err := url.PathUnescape(raw)
	if err != nil {
		d.err = malformed("%v in the path: write a percent sign as %%25", err)
	}
	return text
}

func (d *pathDecoder) list(raw string) (items [][]byte) {
	for item := range strings.SplitSeq(raw, ",") {
		items = append(items, []byte(d.text(item)))
	}
	return items
}

func (d *pathDecoder) inTable(a *address, row string, rest []string) {
	if found, ok := tableResources[row]; ok && len(rest) == 0 {
		a.resource = found
		return
	}
	switch {
	case row == "scanner" && len(rest) == 1:
		a.resource, a.scanner = oneScanner, rest[0]
		return
	case row == "multiget":
		a.resource = multiget
	default:
		d.rows(a, row)
	}
	if len(rest) > 0 && rest[0] != "" {
		a.columns = d.list(rest[0])
	}
	if len(rest) > 1 {
		d.times(a, rest[1])
	}
}

func (d *pathDecoder) rows(a *address, raw string) {
	raw, isPrefix := strings.CutSuffix(raw, "*")
	switch keys := d.list(raw); {
	case len(keys) == 2 && !isPrefix:
		a.form, a.row, a.endRow = rowRange, keys[0], keys[1]
	case len(keys) > 1:
		d.err = malformed("name rows as ROW, START,END or PREFIX*: write a comma in a key as %%2C")
	case isPrefix:
		a.form, a.row = rowPrefix, keys[0]
	default:
		a.row = keys[0]
	}
}

func (d *pathDecoder) times(a *address, raw string) {
	for _, text := range d.list(raw) {
		t, err := parseTimestamp(text)
		if a.times = append(a.times, t); err != nil {
			d.err = err
		}
	}
	if len(a.times) > 2 {
		d.err = malformed("name times as T or T1,T2")
	}
}

// latest is HBase's timestamp for "now" in a write, and for "no end" in a read.
const latest = math.MaxInt64

func parseTimestamp(text []byte) (int64, error) {
	t, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || t < 0 {
		return 0, malformed("the timestamp %.40q is not a whole number from 0 to 2^63-1", text)
	}
	return t, nil
}

// timeRange returns the timestamps in [start, end), or nil for all.
func timeRange(start, end int64) (*column.Span, error) {
	switch {
	case start < 0 || end < start:
		return nil, malformed("the times from %d to %d are negative or backwards", start, end)
	case start == 0 && end == latest:
		return nil, nil
	}
	return &column.Span{From: start, To: end - 1}, nil
}

// timesUpTo returns what a delete at timestamp t removes.
func timesUpTo(t int64) *column.Span {
	if t == latest {
		return nil
	}
	return &column.Span{From: math.MinInt64, To: t}
}
