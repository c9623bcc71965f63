package colstore

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore/internal/cellfile"
)

// TableSchema describes a table.
type TableSchema struct {
	// Name is "namespace:name", or a bare name in the namespace "default".
	Name     string         `json:"name"`
	Families []FamilySchema `json:"families"`
	// SplitPrefix is the length of a key prefix, such as a salt. A region that
	// holds several prefixes splits between two of them, and regions never merge
	// across that line.
	SplitPrefix int `json:"splitPrefix,omitempty"`
	// SplitSize, if set, replaces Options.RegionSplitSize for this table.
	SplitSize int64 `json:"splitSize,omitempty"`
	// NoSplits and NoMerges keep regions from changing by themselves.
	NoSplits bool `json:"noSplits,omitempty"`
	NoMerges bool `json:"noMerges,omitempty"`
	// ReadOnly refuses writes with ErrReadOnly.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Metadata is the user's text; the store only keeps it.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// FamilySchema describes a column family. The zero value of each option is its default.
type FamilySchema struct {
	Name string `json:"name"`
	// Versions is how many versions each column keeps. Default 1.
	Versions int `json:"versions"`
	// MinVersions is how many of them outlive the TTL.
	MinVersions int `json:"minVersions,omitempty"`
	// TTL is the age of its timestamp at which a cell expires. Default: never.
	TTL time.Duration `json:"ttl,omitempty"`
	// Compression, BlockSize (default 4 KiB) and Bloom shape the files of
	// ordinary cells.
	Compression Compression `json:"compression,omitempty"`
	BlockSize   int         `json:"blockSize"`
	Bloom       Bloom       `json:"bloom,omitempty"`
	Caching     Caching     `json:"caching,omitempty"`
	// Metadata is the user's text; the store only keeps it.
	Metadata map[string]string `json:"metadata,omitempty"`
	// TimeWindows files ordinary cells by the day or era of their timestamp, as
	// packed ones always are. It suits cells that are written once and age out.
	TimeWindows bool     `json:"timeWindows,omitempty"`
	Packing     *Packing `json:"packing,omitempty"`
}

// Compression is the codec for a family's blocks.
type Compression uint8

// The codecs.
const (
	Zstd          = Compression(cellfile.Zstd)
	Snappy        = Compression(cellfile.Snappy)
	NoCompression = Compression(cellfile.NoCompression)
	Deflate       = Compression(cellfile.Deflate)
	LZ4           = Compression(cellfile.LZ4)
)

// Bloom is what a file's Bloom filter knows, so that a read can pass the file by.
type Bloom uint8

// The kinds of Bloom filter.
const (
	RowBloom = Bloom(cellfile.RowBloom)
	// ColumnBloom also serves reads that name single columns of one row.
	ColumnBloom = Bloom(cellfile.ColumnBloom)
	NoBloom     = Bloom(cellfile.NoBloom)
)

// Caching is how a family's blocks of ordinary cells use the block cache.
type Caching uint8

// The ways of caching.
const (
	Cached Caching = iota
	// InMemory blocks are evicted last, while they fill under half of the cache.
	InMemory
	Uncached
)

const (
	defaultBlockSize = 4 << 10
	maxBlockSize     = 16 << 20
	maxNameSize      = 127
)

var tableName = regexp.MustCompile(`^(\w+:)?\w[\w.-]*$`)

// normalized returns a copy with defaults filled in and families sorted.
func (t TableSchema) normalized() TableSchema {
	t.Name = canonicalName(t.Name)
	t.Families, t.Metadata = slices.Clone(t.Families), maps.Clone(t.Metadata)
	for i := range t.Families {
		f := &t.Families[i]
		f.Versions, f.BlockSize = cmp.Or(f.Versions, 1), cmp.Or(f.BlockSize, defaultBlockSize)
		f.Packing, f.Metadata = f.Packing.clone(), maps.Clone(f.Metadata)
	}
	slices.SortFunc(t.Families, func(a, b FamilySchema) int { return cmp.Compare(a.Name, b.Name) })
	return t
}

// validate takes a normalized schema.
func (t TableSchema) validate() error {
	switch {
	case len(t.Name) > maxNameSize || !tableName.MatchString(t.Name):
		return invalid("table name %q: use up to %d letters, digits, '_', '.' and '-'", t.Name, maxNameSize)
	case len(t.Families) == 0:
		return invalid("table %s needs a column family", t.Name)
	case len(t.Families) > MaxFamilies:
		return invalid("table %s has %d column families: the limit is %d", t.Name, len(t.Families), MaxFamilies)
	case t.SplitPrefix < 0 || t.SplitSize < 0:
		return invalid("table %s: negative split prefix or size", t.Name)
	case !isText(t.Metadata):
		return invalid("table %s: its metadata is not UTF-8", t.Name)
	}
	for i, f := range t.Families {
		if i > 0 && f.Name == t.Families[i-1].Name {
			return invalid("family %q is given twice", f.Name)
		}
		if err := f.validate(); err != nil {
			return err
		}
	}
	return nil
}

func (f FamilySchema) validate() error {
	switch {
	case f.Name == "" || len(f.Name) > maxNameSize || f.Name[0] == '.' || !utf8.ValidString(f.Name) ||
		strings.ContainsAny(f.Name, `:/\`) || strings.ContainsFunc(f.Name, unicode.IsControl):
		return invalid(`family name %q: use 1 to %d bytes of text, without ':', '/', '\' or a leading '.'`, f.Name, maxNameSize)
	case f.Versions < 1 || f.MinVersions < 0 || f.MinVersions > f.Versions:
		return invalid("family %q: %d versions with a minimum of %d", f.Name, f.Versions, f.MinVersions)
	case f.TTL < 0:
		return invalid("family %q: negative TTL", f.Name)
	case f.Compression > LZ4 || f.Bloom > NoBloom || f.Caching > Uncached:
		return invalid("family %q: unknown compression, Bloom filter or caching", f.Name)
	case f.BlockSize < 0 || f.BlockSize > maxBlockSize:
		return invalid("family %q: block size %d is not between 1 and %d", f.Name, f.BlockSize, maxBlockSize)
	case !isText(f.Metadata):
		return invalid("family %q: its metadata is not UTF-8", f.Name)
	case f.Packing != nil:
		return f.Packing.validate()
	}
	return nil
}

// isText reports whether the manifest's JSON would keep metadata as it is.
func isText(metadata map[string]string) bool {
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return false
		}
	}
	return true
}
