package promengine

import (
	"github.com/prometheus/prometheus/promql"

	"github.com/halitedb/halite/tsdb"
)

type query struct {
	promql.Query
	engine          *Engine
	db              *tsdb.DB
	startTimestamps bool
}
