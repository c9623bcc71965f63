package rest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/halitedb/halite/colstore/filter"
)

// filterModel is a filter in JSON. Its type says which of the other fields count.
type filterModel struct {
	Type, Op   string
	Filters    []filterModel
	Comparator *comparatorModel
	Value      *scalar

	Family, Qualifier                             []byte
	IfMissing, LatestVersion, DropDependentColumn *boolean
	MinColumn, MaxColumn                          []byte
	MinColumnInclusive, MaxColumnInclusive        *boolean
	Limit                                         *integer
	Offset                                        integer
	Prefixes                                      [][]byte
	Timestamps                                    []integer
	Chance                                        scalar
	FuzzyKeys                                     []struct{ Key, Mask []byte }
	Ranges                                        []struct {
		StartRow, StopRow                   []byte
		StartRowInclusive, StopRowInclusive *boolean
	}
}

type comparatorModel struct {
	Type, Op string
	Value    *scalar
}

var (
	operators = map[string]string{"LESS": "<", "LESS_OR_EQUAL": "<=", "EQUAL": "=", "NOT_EQUAL": "!=", "GREATER_OR_EQUAL": ">=", "GREATER": ">"}
	joiners   = map[string]string{"": " AND ", "MUST_PASS_ALL": " AND ", "MUST_PASS_ONE": " OR "}
	wrappers  = map[string]string{"SkipFilter": "SKIP ", "WhileMatchFilter": "WHILE "}
	bitTests  = map[string]string{"AND": "bitand:", "OR": "bitor:", "XOR": "bitxor:"}
)

// filterText puts a scanner's filter into the filter language. The field holds a
// JSON filter, a string of one, or a string that is in the language already.
func filterText(field json.RawMessage) (string, error) {
	if len(field) == 0 {
		return "", nil
	}
	if text := ""; json.Unmarshal(field, &text) == nil {
		if field = bytes.TrimSpace([]byte(text)); !bytes.HasPrefix(field, []byte("{")) {
			return text, nil
		}
	}
	var model filterModel
	if err := decodeModel("filter", field, &model); err != nil {
		return "", err
	}
	var t translator
	t.filter(&model)
	return t.text.String(), t.err
}

// translator writes JSON filters in the filter language, and keeps its first error for the end.
type translator struct {
	text strings.Builder
	err  error
}

func (t *translator) fail(format string, args ...any) {
	if t.err == nil {
		t.err = malformed("bad filter: "+format, args...)
	}
}

func (t *translator) filter(f *filterModel) {
	switch wrapper := wrappers[f.Type]; {
	case wrapper != "" && len(f.Filters) != 1:
		t.fail("%s takes one filter, not %d", f.Type, len(f.Filters))
	case wrapper != "":
		t.text.WriteString(wrapper)
		t.filter(&f.Filters[0])
	case f.Type != "FilterList":
		t.text.WriteString(f.Type + "(" + strings.Join(t.arguments(f), ",") + ")")
	case joiners[f.Op] == "":
		t.fail("the op of FilterList is %.40q: use MUST_PASS_ALL or MUST_PASS_ONE", f.Op)
	case len(f.Filters) == 0:
		t.text.WriteString("PrefixFilter('')") // an empty list keeps everything
	default:
		before := "("
		for i := range f.Filters {
			t.text.WriteString(before)
			t.filter(&f.Filters[i])
			before = joiners[f.Op]
		}
		t.text.WriteString(")")
	}
}

func (t *translator) arguments(f *filterModel) (args []string) {
	quote := filter.Quote
	switch f.Type {
	case "KeyOnlyFilter", "FirstKeyOnlyFilter":
	case "PrefixFilter", "ColumnPrefixFilter", "InclusiveStopFilter":
		return []string{quote(t.decoded(f.Type, f.Value))}
	case "RowFilter", "FamilyFilter", "QualifierFilter", "ValueFilter":
		return t.comparison(f)
	case "ColumnValueFilter":
		return append(t.column(f), t.comparison(f)...)
	case "SingleColumnValueFilter", "SingleColumnValueExcludeFilter":
		return append(append(t.column(f), t.comparison(f)...), truth(f.IfMissing, false), truth(f.LatestVersion, true))
	case "DependentColumnFilter":
		if args = append(t.column(f), truth(f.DropDependentColumn, false)); f.Comparator != nil {
			args = append(args, t.comparison(f)...)
		}
	case "ColumnRangeFilter":
		return []string{quote(f.MinColumn), truth(f.MinColumnInclusive, true), quote(f.MaxColumn), truth(f.MaxColumnInclusive, false)}
	case "PageFilter":
		size, err := strconv.ParseInt(t.plain(f.Type, f.Value), 10, 64)
		if err != nil {
			t.fail("the value of PageFilter must be a whole number")
		}
		return []string{integer(size).String()}
	case "ColumnCountGetFilter":
		return []string{t.limit(f)}
	case "ColumnPaginationFilter":
		return []string{t.limit(f), f.Offset.String()}
	case "RandomRowFilter":
		return []string{quote([]byte(f.Chance))}
	case "MultipleColumnPrefixFilter":
		for _, prefix := range f.Prefixes {
			args = append(args, quote(prefix))
		}
	case "TimestampsFilter":
		for _, timestamp := range f.Timestamps {
			args = append(args, timestamp.String())
		}
	case "FuzzyRowFilter":
		for _, k := range f.FuzzyKeys {
			args = append(args, quote(k.Key), quote(k.Mask))
		}
	case "MultiRowRangeFilter":
		for _, r := range f.Ranges {
			args = append(args, quote(r.StartRow), truth(r.StartRowInclusive, true), quote(r.StopRow), truth(r.StopRowInclusive, false))
		}
	default:
		t.fail("unknown type %.40q", f.Type)
	}
	return args
}

func truth(b *boolean, fallback bool) string { return strconv.FormatBool(b.or(fallback)) }

func (n integer) String() string { return strconv.FormatInt(int64(n), 10) }

func (t *translator) limit(f *filterModel) string {
	if f.Limit == nil {
		t.fail("%s needs a limit", f.Type)
		return ""
	}
	return f.Limit.String()
}

func (t *translator) column(f *filterModel) []string {
	if len(f.Family) == 0 {
		t.fail("%s needs a family", f.Type)
	}
	return []string{filter.Quote(f.Family), filter.Quote(f.Qualifier)}
}

func (t *translator) plain(owner string, value *scalar) string {
	if value == nil {
		t.fail("%s needs a value", owner)
		return ""
	}
	return string(*value)
}

func (t *translator) decoded(owner string, value *scalar) []byte {
	text := t.plain(owner, value)
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		t.fail("the value of %s must be padded base64, not %.40q", owner, text)
	}
	return decoded
}

func (t *translator) comparison(f *filterModel) []string {
	switch {
	case operators[f.Op] == "":
		t.fail("the op of %s is %.40q: use LESS, LESS_OR_EQUAL, EQUAL, NOT_EQUAL, GREATER_OR_EQUAL or GREATER", f.Type, f.Op)
	case f.Comparator == nil:
		t.fail("%s needs a comparator", f.Type)
	default:
		return []string{operators[f.Op], filter.Quote([]byte(t.comparator(f.Comparator)))}
	}
	return nil
}

func (t *translator) comparator(c *comparatorModel) string {
	switch c.Type {
	case "BinaryComparator":
		return "binary:" + string(t.decoded(c.Type, c.Value))
	case "BinaryPrefixComparator":
		return "binaryprefix:" + string(t.decoded(c.Type, c.Value))
	case "BitComparator":
		if bitTests[c.Op] == "" {
			t.fail("the op of BitComparator is %.40q: use AND, OR or XOR", c.Op)
		}
		return bitTests[c.Op] + string(t.decoded(c.Type, c.Value))
	case "RegexStringComparator":
		return "regexstring:" + t.plain(c.Type, c.Value)
	case "SubstringComparator":
		return "substring:" + t.plain(c.Type, c.Value)
	case "NullComparator":
		return "null:"
	}
	t.fail("unknown comparator %.40q", c.Type)
	return ""
}
