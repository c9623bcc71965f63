package e2e_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestUsersOfAClusterThatIsNotRunning(t *testing.T) {
	t.Parallel()
	store := s3test.Start(t)
	withKeys := "--key-file=" + newKeyFile(t)
	c, sh := harness.NewCluster(t, store, withKeys), bucketCommands{t, store}
	user := func(status int, says string, args ...string) {
		t.Helper()
		sh.exits(status, says, append(append([]string{"user"}, args...), "--storage", s3test.URL(c.Prefix), withKeys)...)
	}
	user(1, "there is no store here", "list")
	user(0, "root is the first user", "add", "root", "--token")

	node := c.Add()
	require.Equal(t, http.StatusUnauthorized, node.Do("GET", "/api/v1/labels", "").Status)
	user(1, "a cluster is using this storage", "add", "ann", "--token")

	node.Stop()
	user(0, "Keep this token", "add", "ann", "--token", "--metrics", "read")
	user(0, `ann +no +read.*\nroot +yes`, "list")
}
