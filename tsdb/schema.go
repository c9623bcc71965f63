package tsdb

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"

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
	var splits [][]byte
	for salt := 1; salt < buckets; salt++ {
		splits = append(splits, []byte{byte(salt)})
	}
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
	t.table, err = index.EnsureTable(store, schema, splits...)
	for i, family := range []**colstore.Family{&t.samples, &t.histograms, &t.exemplars, &t.exemplarTimes, &t.starts} {
		if err == nil {
			*family, err = t.table.Family(schema.Families[i].Name)
		}
	}
	return t, err
}

// The settings are one cell, written before the other tables are made.
const (
	metaTable      = "tsdb_meta"
	settingsFamily = "settings"
	metadataFamily = "metadata"
	settingsRow    = "database"
	layoutColumn   = "layout"

	formatVersion = 1
)

func openMetaTable(store *colstore.Store) (*colstore.Table, error) {
	return index.EnsureTable(store, colstore.TableSchema{
		Name: metaTable, Families: []colstore.FamilySchema{{Name: settingsFamily}, {Name: metadataFamily}},
	})
}

// layout is what can never change about a database.
type layout struct {
	Format      int `json:"format"`
	SaltBuckets int `json:"salt_buckets"`
}

// settleSaltBuckets returns the database's bucket count, storing the wanted one
// if the database is new.
func settleSaltBuckets(table *colstore.Table, wanted int) (int, error) {
	cells, err := table.Get([]byte(settingsRow), colstore.Selection{Columns: []colstore.Columns{colstore.Column(settingsFamily, []byte(layoutColumn))}})
	if err != nil {
		return 0, fmt.Errorf("read the database's layout: %w", err)
	}
	if len(cells) == 0 {
		fresh := layout{formatVersion, cmp.Or(wanted, DefaultSaltBuckets)}
		encoded, err := json.Marshal(fresh)
		if err == nil {
			err = table.Mutate(context.Background(), colstore.NewMutation([]byte(settingsRow)).Put(settingsFamily, []byte(layoutColumn), encoded))
		}
		if err != nil {
			return 0, fmt.Errorf("store the database's layout: %w", err)
		}
		return fresh.SaltBuckets, nil
	}
	var stored layout
	switch err := json.Unmarshal(cells[0].Value, &stored); {
	case err != nil:
		return 0, fmt.Errorf("read the database's layout: %w", err)
	case stored.Format != formatVersion:
		return 0, fmt.Errorf("the database has tsdb format %d, and this version reads format %d", stored.Format, formatVersion)
	case stored.SaltBuckets < 1 || stored.SaltBuckets > MaxSaltBuckets:
		return 0, fmt.Errorf("the database's layout names %d salt buckets", stored.SaltBuckets)
	case wanted != 0 && wanted != stored.SaltBuckets:
		return 0, fmt.Errorf("the database was made with %d salt buckets, which cannot be changed to %d", stored.SaltBuckets, wanted)
	}
	return stored.SaltBuckets, nil
}
