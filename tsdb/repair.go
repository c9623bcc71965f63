package tsdb

import "github.com/halitedb/halite/tsdb/internal/index"

// EssentialTables names the tables that must never lose a file. Without a part of
// the index or the UIDs, new series would take the IDs of old samples. Without a
// part of the settings, an earlier and shorter retention could come back.
func EssentialTables() []string { return []string{index.TableName, index.UIDTableName, metaTable} }
