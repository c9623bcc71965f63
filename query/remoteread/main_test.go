package remoteread_test

import (
	"testing"

	"github.com/halitedb/halite/query/internal/querytest"
)

func TestMain(m *testing.M) { querytest.Main(m) }
