package cli

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/value"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/shell"
	"github.com/halitedb/halite/tsdb"
)

// The layout of the samples' table, as docs/formats/tsdb.md gives it.
const (
	metricAt, hourAt, seriesAt, sampleKeySize = 1, 5, 9, 17
	offsetSize                                = 4

	uidTable = "tsdb_uid"
)

// sampleFormatter spells out the cells of the samples' table.
func sampleFormatter(ctx context.Context, svc service.Data) shell.Formatter {
	be, metrics := binary.BigEndian, map[uint32]string{}
	return func(c *colstore.Cell) (_ shell.CellText, err error) {
		if len(c.Row) != sampleKeySize || len(c.Qualifier) < offsetSize {
			return shell.CellText{Row: shell.Binary(c.Row), Qualifier: shell.Binary(c.Qualifier), Value: shell.Binary(c.Value)}, nil
		}
		uid := be.Uint32(c.Row[metricAt:])
		if metrics[uid] == "" {
			metrics[uid], err = metricName(ctx, svc, c.Row[metricAt:hourAt])
		}
		hour := time.Unix((int64(be.Uint32(c.Row[hourAt:]))+math.MinInt32)*3600, 0).UTC()
		offset := "+" + (time.Duration(be.Uint32(c.Qualifier)) * time.Millisecond).String()
		if digest := c.Qualifier[offsetSize:]; len(digest) > 0 {
			offset += fmt.Sprintf("/%x", digest)
		}
		return shell.CellText{
			Row:       fmt.Sprintf("salt=%d metric=%s hour=%s series=%d", c.Row[0], metrics[uid], hour.Format("2006-01-02T15Z"), be.Uint64(c.Row[seriesAt:])),
			Qualifier: offset,
			Value:     sampleValue(c),
		}, err
	}
}

func metricName(ctx context.Context, svc service.Data, uid []byte) (string, error) {
	var read service.Read
	read.Columns = []colstore.Columns{colstore.Column("name", []byte("metric"))}
	rows, err := svc.Get(ctx, uidTable, read, uid)
	if err != nil {
		return "", fmt.Errorf("read the name of metric %x: %w", uid, err)
	}
	if len(rows[0]) == 0 {
		return fmt.Sprintf("#%x", uid), nil
	}
	return string(rows[0][0].Value), nil
}

func sampleValue(c *colstore.Cell) string {
	n, ok := colstore.ParseNumber(c.Value)
	switch {
	case !ok || c.Family == "histogram" || c.Family == "exemplar":
		return shell.Binary(c.Value)
	case n.Kind == column.Empty && c.Family == tsdb.SampleFamily:
		return "(histogram)"
	case n.Kind == column.Empty:
		return ""
	case n.Kind == column.Int:
		return strconv.FormatInt(int64(n.Bits), 10)
	case value.IsStaleNaN(n.Float()):
		return "(stale)"
	}
	format := byte('f')
	if size := math.Abs(n.Float()); size != 0 && size < 1e-6 || size >= 1e21 {
		format = 'e'
	}
	return strconv.FormatFloat(n.Float(), format, -1, 64)
}
