package tsdb

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/prometheus/prometheus/model/value"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// TableName is the colstore table that holds the samples.
const TableName = "tsdb"

// The families of the samples' table, which share its row keys and qualifiers.
const (
	SampleFamily       = "sample"
	histogramFamily    = "histogram"
	exemplarFamily     = "exemplar"
	exemplarTimeFamily = "exemplar_time"
	startFamily        = "start"
)

const (
	hourMillis = 3600 * 1000

	// A track key is a row key without its hour: salt, metric UID, series ID.
	trackKeyLen = 1 + 4 + 8
	hourOffset  = 1 + 4
	rowKeyLen   = trackKeyLen + 4
)

// The times, in milliseconds, whose hour fits a row key.
const (
	MinTime = math.MinInt32 * hourMillis
	MaxTime = (math.MaxInt32+1)*hourMillis - 1
)

func appendTrackKey(dst []byte, key index.Key) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, key.Salt), key.Metric)
	return binary.BigEndian.AppendUint64(dst, key.ID)
}

func parseTrackKey(track []byte) index.Key {
	return index.Key{Salt: track[0], Metric: binary.BigEndian.Uint32(track[1:]), ID: binary.BigEndian.Uint64(track[hourOffset:])}
}

var (
	staleMarker = column.Number{Kind: column.Float, Bits: value.StaleNaN}
	rowPacking  = colstore.Packing{RowKeyLen: rowKeyLen, PeriodOffset: hourOffset, Period: hourMillis}
)

// sampleTable is the samples' table and its families.
type sampleTable struct {
	table                                                 *colstore.Table
	samples, histograms, exemplars, exemplarTimes, starts *colstore.Family
}

func (t *sampleTable) families() []*colstore.Family {
	return []*colstore.Family{t.samples, t.histograms, t.exemplars, t.exemplarTimes, t.starts}
}

func openSampleTable(store *colstore.Store, buckets int) (t sampleTable, err error) {
	samplePacking := rowPacking
	samplePacking.Yielding = &staleMarker
	schema := colstore.TableSchema{
		Name:        TableName,
		SplitPrefix: 1,
		Families: []colstore.FamilySchema{
			{Name: SampleFamily, Packing: &samplePacking},
			{Name: histogramFamily, TimeWindows: true, BlockSize: 64 << 10},
			{Name: exemplarFamily, TimeWindows: true},
			{Name: exemplarTimeFamily, Packing: &rowPacking},
			{Name: startFamily, Packing: &rowPacking},
		},
	}
	t.table, err = index.EnsureTable(store, schema, index.Splits(buckets)...)
	for i, family := range []**colstore.Family{&t.samples, &t.histograms, &t.exemplars, &t.exemplarTimes, &t.starts} {
		if err == nil {
			*family, err = t.table.Family(schema.Families[i].Name)
		}
	}
	return t, err
}

// The table of settings and metadata is made before the others. What can never
// change about a database is in its schema, which every node of a cluster can read.
const (
	metaTable      = "tsdb_meta"
	settingsFamily = "settings"
	metadataFamily = "metadata"
	settingsRow    = "database"

	formatKey     = "format"
	formatVersion = "1"
	bucketsKey    = "salt_buckets"
)

// openMetaTable also returns the database's bucket count, which is the wanted one
// if the database is new.
func openMetaTable(store *colstore.Store, wanted int) (_ *colstore.Table, buckets int, _ error) {
	table, err := index.EnsureTable(store, colstore.TableSchema{
		Name:     metaTable,
		Families: []colstore.FamilySchema{{Name: settingsFamily}, {Name: metadataFamily}},
		Metadata: map[string]string{formatKey: formatVersion, bucketsKey: strconv.Itoa(cmp.Or(wanted, DefaultSaltBuckets))},
	})
	if err != nil {
		return nil, 0, err
	}
	layout := table.Schema().Metadata
	switch buckets, err = strconv.Atoi(layout[bucketsKey]); {
	case layout[formatKey] != formatVersion:
		return nil, 0, fmt.Errorf("the database has tsdb format %s, and this version reads format %s", cmp.Or(layout[formatKey], "0"), formatVersion)
	case err != nil || buckets < 1 || buckets > MaxSaltBuckets:
		return nil, 0, fmt.Errorf("the database's layout names %q salt buckets", layout[bucketsKey])
	case wanted != 0 && wanted != buckets:
		return nil, 0, fmt.Errorf("the database was made with %d salt buckets, which cannot be changed to %d", buckets, wanted)
	}
	return table, buckets, nil
}
