// Package e2e_test builds the halite binary and uses it as its users do.
package e2e_test

import (
	"testing"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
