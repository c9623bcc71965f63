package opentsdb

import (
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// Language is what a node needs to run its part of the whole cluster's queries.
func Language() executor.Language { return eval.Language() }
