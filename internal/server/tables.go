package server

import (
	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/tsdb"
)

// newUserTables returns the store as its doors show it. The tables of tsdb and of
// the HA election, some of which are made only when first needed, are protected.
func newUserTables(store *colstore.Store) service.Service {
	return service.Embed(store, tsdb.TableName, "tsdb_index", "tsdb_meta", "tsdb_notes", "tsdb_uid", "ha")
}
