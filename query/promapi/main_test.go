package promapi_test

import (
	"testing"

	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/query/promengine"
	"github.com/halitedb/halite/tsdb"
)

func TestMain(m *testing.M) { querytest.Main(m) }

func answerPeers(db *tsdb.DB) {
	executor.Serve(db, nil, promengine.Language())
	promapi.New(db, promapi.Options{})
}
