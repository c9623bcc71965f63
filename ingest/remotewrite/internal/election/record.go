package election

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/halitedb/halite/colstore"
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
	After   int64  `json:"after"`   // see Term
	Ceiling int64  `json:"ceiling"` // no leader has stored a later sample
}

// records keeps them in a table, which is made when the first cluster writes.
type records struct {
	store *colstore.Store

	mu    sync.Mutex
	table *colstore.Table
}

func (r *records) open() (_ *colstore.Table, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.table == nil {
		if r.table, err = r.store.Table(tableName); errors.Is(err, colstore.ErrNoTable) {
			r.table, err = r.store.CreateTable(colstore.TableSchema{
				Name: tableName, Families: []colstore.FamilySchema{{Name: family, TTL: recordTTL}},
			})
		}
	}
	return r.table, err
}

func (r *records) get(cluster string) (stored record, found bool, err error) {
	table, err := r.open()
	if err != nil {
		return record{}, false, err
	}
	cells, err := table.Get([]byte(cluster), colstore.Selection{Columns: []colstore.Columns{colstore.Column(family, []byte(qualifier))}})
	if err != nil || len(cells) == 0 {
		return record{}, false, err
	}
	err = json.Unmarshal(cells[0].Value, &stored)
	return stored, true, err
}

func (r *records) put(ctx context.Context, cluster string, stored record) error {
	table, err := r.open()
	if err != nil {
		return err
	}
	value, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return table.Mutate(ctx, colstore.NewMutation([]byte(cluster)).Put(family, []byte(qualifier), value))
}
