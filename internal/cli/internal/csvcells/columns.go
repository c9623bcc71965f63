package csvcells

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/internal/textfile"
)

// ImportTsv's names for the columns that hold no value.
const (
	rowKey        = "HBASE_ROW_KEY"
	timestampKey  = "HBASE_TS_KEY"
	visibilityKey = "HBASE_CELL_VISIBILITY"
)

var unsupported = []string{"HBASE_CELL_TTL", "HBASE_ATTRIBUTES_KEY"}

// A column is where the cells at one place in each row go.
type column struct {
	place     int
	family    string
	qualifier []byte
}

func (c column) String() string { return c.family + ":" + string(c.qualifier) }

// qualified tells "family:qualifier" from headings such as "Time (hh:mm)" and "Note: old".
var qualified = regexp.MustCompile(`^[\pL\pN_][\pL\pN_ .-]*:\S`)

// isHeader reports whether cells can be nothing but headings.
func (o Options) isHeader(cells []string) bool {
	named, own := 0, 0
	for _, cell := range cells {
		if family, _, found := strings.Cut(cell, ":"); found && slices.Contains(o.Families, family) {
			own++
		}
		if slices.ContainsFunc(o.Columns, func(name string) bool {
			return cell != "" && strings.EqualFold(cell, name[strings.Index(name, ":")+1:])
		}) {
			named++
		}
	}
	return slices.ContainsFunc(cells, o.namesKey) || 2*named >= len(cells) || 2*own >= len(cells)
}

func (o Options) namesKey(heading string) bool {
	return strings.EqualFold(heading, rowKey) || o.Key != "" && strings.EqualFold(heading, o.Key)
}

// findKey returns the place of the row key among names.
func (o Options) findKey(names []string, sample []textfile.Row) (int, error) {
	wanted := rowKey
	if o.Key != "" {
		wanted = o.Key
	}
	key := slices.Index(names, wanted)
	if key < 0 {
		key = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
	}
	switch {
	case key >= 0:
		return key, nil
	case o.Key != "":
		return 0, fmt.Errorf("--key %q is none of the headings %q", o.Key, names)
	case len(o.Columns) > 0:
		return 0, fmt.Errorf("--columns needs one %s", rowKey)
	}
	// A spreadsheet's table need not begin in its first column.
	for key, name := range names {
		if !slices.Contains(o.SkipColumns, name) && (name != "" || slices.ContainsFunc(sample, func(r textfile.Row) bool { return r.Cells[key] != "" })) {
			return key, nil
		}
	}
	return 0, errors.New("no column is left for the row key")
}

// assign gives each of the named columns its role.
func (r *Reader) assign(names []string, sample []textfile.Row) (err error) {
	if r.key, err = r.findKey(names, sample); err != nil {
		return err
	}
	for _, name := range r.SkipColumns {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--skip-column %q is none of the headings %q", name, names)
		}
	}
	taken := map[string]bool{}
	for place, name := range names {
		switch upper := strings.ToUpper(name); {
		case place == r.key, slices.Contains(r.SkipColumns, name):
		case name == "" && len(r.Columns) == 0 && place > 0:
			r.unnamed = append(r.unnamed, place)
		case name == "": // left out of --columns, or the numbers that some programs give to rows
		case upper == rowKey, upper == timestampKey && r.timestamp >= 0, upper == visibilityKey && r.visibility >= 0:
			return fmt.Errorf("column %d is a second row key, timestamp or visibility", place+1)
		case upper == timestampKey:
			r.timestamp = place
		case upper == visibilityKey:
			r.visibility = place
		case slices.Contains(unsupported, upper):
			return fmt.Errorf("%s is not supported: cells have no TTL or attributes of their own", upper)
		default:
			c, err := r.columnOf(name)
			if err != nil {
				return err
			}
			if taken[c.String()] {
				return fmt.Errorf("two columns are named %q; rename one, or name them all with --columns", c)
			}
			c.place, taken[c.String()] = place, true
			r.columns = append(r.columns, c)
		}
	}
	if len(r.columns) == 0 {
		return errors.New("there is no column besides the row key, and a row cannot be without cells")
	}
	return nil
}

func (o Options) columnOf(name string) (column, error) {
	family, qualifier, hasColon := service.CutColumn([]byte(name))
	switch {
	case hasColon && slices.Contains(o.Families, family), o.Family == "" && qualified.MatchString(name):
		return column{family: family, qualifier: qualifier}, nil
	case len(o.Columns) > 0 && slices.Contains(o.Families, name): // as in ImportTsv
		return column{family: name}, nil
	case o.Family != "":
		family = o.Family
	case len(o.Families) == 1:
		family = o.Families[0]
	case len(o.Families) == 0:
		family = "f" // to suggest for the table that is missing
	default:
		return column{}, fmt.Errorf("the column %q names no family, and the table has %q; write FAMILY:%[1]s, or choose one with --family", name, o.Families)
	}
	return column{family: family, qualifier: []byte(name)}, nil
}

var (
	digits = regexp.MustCompile(`\d+`)
	year   = regexp.MustCompile(`^(19|20)\d\d$`)
)

// findData returns a heading that is more likely a value, of a file that has no header.
func (r *Reader) findData(names []string, sample []textfile.Row) (heading string, found bool) {
	for place, name := range names {
		shape := digits.ReplaceAllString(name, "0")
		_, notNumber := strconv.ParseFloat(name, 64)
		alike := func(row textfile.Row) bool { return digits.ReplaceAllString(row.Cells[place], "0") == shape }
		if digits.MatchString(name) && (place == r.key || notNumber == nil && !year.MatchString(name)) && slices.ContainsFunc(sample, alike) {
			return name, true
		}
	}
	return "", false
}
