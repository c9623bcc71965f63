// Package attribute translates between schemas and HBase's attributes, such as
// VERSIONS and TTL, for every door that speaks of them.
//
// An attribute is honoured or refused, never ignored. One that Halite has no
// counterpart for is taken only with a value that describes what Halite does.
package attribute

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/halitedb/halite/colstore"
)

// Forever is HBase's TTL, in seconds, for cells that never expire.
const Forever = math.MaxInt32

// Attribute is a name and its value as HBase spells them.
type Attribute struct{ Name, Value string }

// field is one attribute of a schema of type S.
type field[S any] struct {
	name string
	get  func(*S) string
	set  func(*S, string) error
}

type (
	family = colstore.FamilySchema
	table  = colstore.TableSchema
)

var familyFields = []field[family]{
	number("VERSIONS", 1, math.MaxInt32, func(f *family) *int { return &f.Versions }),
	number("MIN_VERSIONS", 0, math.MaxInt32, func(f *family) *int { return &f.MinVersions }),
	{"TTL", getTTL, setTTL},
	choice("COMPRESSION", func(f *family) *colstore.Compression { return &f.Compression }, map[string]colstore.Compression{
		"NONE": colstore.NoCompression, "SNAPPY": colstore.Snappy, "ZSTD": colstore.Zstd, "GZ": colstore.Deflate, "LZ4": colstore.LZ4,
	}),
	choice("BLOOMFILTER", func(f *family) *colstore.Bloom { return &f.Bloom }, map[string]colstore.Bloom{
		"NONE": colstore.NoBloom, "ROW": colstore.RowBloom, "ROWCOL": colstore.ColumnBloom,
	}),
	number("BLOCKSIZE", 1<<10, 16<<20, func(f *family) *int { return &f.BlockSize }),
	caching("IN_MEMORY", colstore.InMemory, true),
	caching("BLOCKCACHE", colstore.Uncached, false),
	fixed[family]("KEEP_DELETED_CELLS", "FALSE"),
	fixed[family]("NEW_VERSION_BEHAVIOR", "true"),
	// NONE is HBase's default, and asks for nothing.
	fixed[family]("DATA_BLOCK_ENCODING", "PREFIX", "NONE"),
	fixed[family]("REPLICATION_SCOPE", "0"),
}

var tableFields = []field[table]{
	flag("READONLY", true, func(t *table) *bool { return &t.ReadOnly }),
	flag("SPLIT_ENABLED", false, func(t *table) *bool { return &t.NoSplits }),
	flag("MERGE_ENABLED", false, func(t *table) *bool { return &t.NoMerges }),
	{"MAX_FILESIZE", func(t *table) string { return fmt.Sprint(t.SplitSize) }, setSplitSize},
	number("SPLIT_PREFIX", 0, colstore.MaxRowKeySize, func(t *table) *int { return &t.SplitPrefix }),
	// The weaker levels only allow a loss that never happens here.
	fixed[table]("DURABILITY", "FSYNC_WAL", "SYNC_WAL", "USE_DEFAULT"),
	fixed[table]("COMPACTION_ENABLED", "true"),
	fixed[table]("REGION_REPLICATION", "1"),
	fixed[table]("IS_META", "false"),
}

// NewFamily returns a family with HBase's defaults, but smaller blocks.
func NewFamily(name string) colstore.FamilySchema {
	return family{Name: name, Versions: 1, Compression: colstore.NoCompression, BlockSize: 8 << 10}
}

// OfFamily lists all of a family's attributes.
func OfFamily(f colstore.FamilySchema) []Attribute { return list(familyFields, &f) }

// OfTable lists those of a table's attributes that differ from their defaults.
func OfTable(t colstore.TableSchema) []Attribute {
	defaults := list(tableFields, new(table))
	return slices.DeleteFunc(list(tableFields, &t), func(a Attribute) bool { return slices.Contains(defaults, a) })
}

// SetFamily changes an attribute. Letter case does not matter. Errors are colstore.ErrInvalid.
func SetFamily(f *colstore.FamilySchema, name, value string) error {
	return set(familyFields, f, "family", name, value)
}

// SetTable is SetFamily for a table.
func SetTable(t *colstore.TableSchema, name, value string) error {
	return set(tableFields, t, "table", name, value)
}

// UnsetTable gives a table's attribute its default.
func UnsetTable(t *colstore.TableSchema, name string) error {
	var value string
	if f := find(tableFields, name); f != nil {
		value = f.get(new(table))
	}
	return SetTable(t, name, value)
}

// IsOfTable reports whether name is an attribute of tables.
func IsOfTable(name string) bool { return find(tableFields, name) != nil }

func list[S any](fields []field[S], schema *S) (all []Attribute) {
	for _, f := range fields {
		all = append(all, Attribute{f.name, f.get(schema)})
	}
	return all
}

func find[S any](fields []field[S], name string) *field[S] {
	if i := slices.IndexFunc(fields, func(f field[S]) bool { return strings.EqualFold(f.name, name) }); i >= 0 {
		return &fields[i]
	}
	return nil
}

func set[S any](fields []field[S], schema *S, level, name, value string) error {
	f := find(fields, name)
	if f == nil {
		return fmt.Errorf("%w: Halite has no %s attribute %q", colstore.ErrInvalid, level, name)
	}
	if err := f.set(schema, strings.TrimSpace(value)); err != nil {
		return fmt.Errorf("%w: %s cannot be %q: %w", colstore.ErrInvalid, f.name, value, err)
	}
	return nil
}

func parseNumber(text string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("use a whole number from %d to %d", least, most)
	}
	return n, nil
}

func number[S any](name string, least, most int64, at func(*S) *int) field[S] {
	return field[S]{name, func(s *S) string { return fmt.Sprint(*at(s)) }, func(s *S, text string) error {
		n, err := parseNumber(text, least, most)
		if err == nil {
			*at(s) = int(n)
		}
		return err
	}}
}

func choice[S any, V comparable](name string, at func(*S) *V, values map[string]V) field[S] {
	names := slices.Sorted(maps.Keys(values))
	get := func(s *S) string {
		return names[slices.IndexFunc(names, func(n string) bool { return values[n] == *at(s) })]
	}
	return field[S]{name, get, func(s *S, text string) error {
		i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, text) })
		if i < 0 {
			return fmt.Errorf("use one of %s", strings.Join(names, ", "))
		}
		*at(s) = values[names[i]]
		return nil
	}}
}

// flag is a boolean whose field is true when the attribute equals when.
func flag[S any](name string, when bool, at func(*S) *bool) field[S] {
	return choice(name, at, map[string]bool{"true": when, "false": !when})
}

// caching is a boolean that equals when in one mode of caching.
func caching(name string, mode colstore.Caching, when bool) field[family] {
	get := func(f *family) string { return strconv.FormatBool(f.Caching == mode == when) }
	return field[family]{name, get, func(f *family, text string) error {
		isMode := f.Caching == mode
		err := flag(name, when, func(*family) *bool { return &isMode }).set(f, text)
		if isMode {
			f.Caching = mode
		} else if f.Caching == mode {
			f.Caching = colstore.Cached
		}
		return err
	}}
}

// fixed is an attribute that is always the first of values, and takes only those.
func fixed[S any](name string, values ...string) field[S] {
	return field[S]{name, func(*S) string { return values[0] }, func(_ *S, text string) error {
		if !slices.ContainsFunc(values, func(v string) bool { return strings.EqualFold(v, text) }) {
			return fmt.Errorf("in Halite it is always %s", values[0])
		}
		return nil
	}}
}

func getTTL(f *family) string {
	if f.TTL == 0 {
		return strconv.Itoa(Forever)
	}
	return fmt.Sprint(int64((f.TTL + time.Second - 1) / time.Second))
}

func setTTL(f *family, text string) error {
	if strings.EqualFold(text, "FOREVER") {
		text = strconv.Itoa(Forever)
	}
	seconds, err := parseNumber(text, 1, Forever)
	if err == nil {
		f.TTL = time.Duration(seconds%Forever) * time.Second
	}
	return err
}

func setSplitSize(t *table, text string) error {
	const least = 1 << 20
	size, err := parseNumber(text, 0, math.MaxInt64)
	if err != nil || size > 0 && size < least {
		return fmt.Errorf("use at least %d bytes, or 0 for the server's size", least)
	}
	t.SplitSize = size
	return nil
}
