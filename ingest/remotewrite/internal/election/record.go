package election

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// Each cluster has one cell, in a row of its name. docs/writing.md describes it.
const (
	tableName = "ha"
	family    = "election"
	qualifier = "v1"
	// recordTTL lets go of clusters that are gone. No sender keeps a backlog so long.
	recordTTL = 90 * 24 * time.Hour
)

// A record is the durable part of an election. Times are in milliseconds.
type record struct {
	Leader  string `json:"leader"`
	After   int64  `json:"after"`          // see Term
	Ceiling int64  `json:"ceiling"`        // no leader has stored a later sample
	Heard   int64  `json:"heard,omitzero"` // when this was written, if it is shared

	text []byte // as it is stored, or nil if it is not
}

var noRecord = record{Ceiling: math.MinInt64}

// records keeps them in a table, which is made when the first cluster writes.
type records struct{ tables service.Service }

func (r records) get(ctx context.Context, cluster string) (record, error) {
	read := service.Read{Selection: colstore.Selection{Columns: []colstore.Columns{colstore.Column(family, []byte(qualifier))}}}
	rows, err := r.tables.Get(ctx, tableName, read, []byte(cluster))
	switch {
	case errors.Is(err, colstore.ErrNoTable), err == nil && len(rows[0]) == 0:
		return noRecord, nil
	case err != nil:
		return noRecord, err
	}
	stored := record{text: rows[0][0].Value}
	err = json.Unmarshal(stored.text, &stored)
	return stored, err
}

// replace stores next, and fills in its text, unless the record is no longer old.
func (r records) replace(ctx context.Context, cluster string, old record, next *record) (replaced bool, err error) {
	if next.text, err = json.Marshal(next); err != nil {
		return false, err
	}
	unchanged := &colstore.Check{Family: family, Qualifier: []byte(qualifier), Is: colstore.Equal, Value: old.text}
	if old.text == nil {
		unchanged.Is = colstore.Absent
	}
	m := colstore.NewMutation([]byte(cluster)).Put(family, []byte(qualifier), next.text)
	result, err := r.tables.Apply(ctx, tableName, unchanged, m)
	if errors.Is(err, colstore.ErrNoTable) {
		err = r.tables.CreateTable(ctx, colstore.TableSchema{Name: tableName, Families: []colstore.FamilySchema{{Name: family, TTL: recordTTL}}})
		if err == nil || errors.Is(err, colstore.ErrTableExists) {
			result, err = r.tables.Apply(ctx, tableName, unchanged, m)
		}
	}
	return result.Applied, err
}
