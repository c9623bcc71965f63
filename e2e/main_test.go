// Package e2e_test builds the halite binary and uses it as its users do.
package e2e_test

import (
	"testing"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// alone starts a single server, for a test that a cluster must pass too.
func alone(t *testing.T, flags ...string) harness.Site {
	t.Helper()
	return harness.NewSite(t, harness.Serve(t, t.TempDir(), flags...))
}
