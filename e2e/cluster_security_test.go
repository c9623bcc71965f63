package e2e_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestRulesHoldAcrossNodes(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, s3test.Start(t), "--key-file", newKeyFile(t), "--ha-replica-label=replica", "--ha-failover-timeout=1h")
	c.Grow(3)
	t.Run("HA election", func(t *testing.T) { electionHolds(t, c.Site()) })
	t.Run("encryption", func(t *testing.T) { encryptionHolds(t, c) })
	retentionHolds(t, c) // it starts a node, which has to outlive a subtest
	t.Run("users and grants", func(t *testing.T) { usersHold(t, c) })
}

func electionHolds(t *testing.T, site harness.Site) {
	now := model.Now()
	send := func(node int, replica string, value float64) {
		err := site.Server(node).RemoteWrite([]prompb.TimeSeries{{
			Labels:  []prompb.Label{{Name: "__name__", Value: "paired"}, {Name: "cluster", Value: "eu"}, {Name: "replica", Value: replica}},
			Samples: []prompb.Sample{{Timestamp: int64(now) + int64(value), Value: value}},
		}})
		if answer, ok := errors.AsType[*harness.StatusError](err); !ok || answer.Status != http.StatusAccepted {
			require.NoError(t, err)
		}
	}
	for node := range 3 {
		send(node+1, "a", float64(node))
		send(node+2, "b", 100)
	}
	require.Equal(t, "3", site.Vector(`sum(sum_over_time(paired[1m]))`, now.Add(time.Second))[0].Value.String())
}

func encryptionHolds(t *testing.T, c *harness.Cluster) {
	storeSecrets(t, c.Nodes[1].Server)
	requireSecretsServed(t, c.Nodes[2].Server)
	bucket, copied := c.Store.Open(t, c.Prefix), t.TempDir()
	copyBucket := func(suffix string) {
		names, err := bucket.List()
		require.NoError(t, err)
		require.Contains(t, strings.Join(names, " "), suffix)
		for _, name := range names {
			if data, err := storage.ReadFile(bucket, name); !errors.Is(err, os.ErrNotExist) {
				require.NoError(t, errors.Join(err, os.WriteFile(filepath.Join(copied, name), data, 0o600)))
			}
		}
	}
	copyBucket(".log")
	c.Nodes[0].OK("POST", "/api/admin/compact", "")
	requireSecretsServed(t, c.Nodes[0].Server)
	copyBucket(".cells")
	require.Empty(t, findSecrets(t, copied))
	for _, n := range c.Nodes {
		require.Empty(t, findSecrets(t, n.Cache))
	}
}

// retentionHolds changes the policy by the flag of one node.
func retentionHolds(t *testing.T, c *harness.Cluster) {
	want := map[string]int{}
	for env := range 12 {
		require.NoError(t, sendAged(c.Site().Server(env), fmt.Sprint(env), 400, 20, 10))
		want[fmt.Sprint(env)] = 2
	}
	changer := c.Nodes[2]
	changer.Stop()
	rule := []string{"--retention-rule", `{__name__="m"}=90d`}
	refused := changer.Launch(rule...)
	require.NotZero(t, refused.Wait())
	require.Regexp(t, `would remove 12 samples of 12 series .*--confirm-retention`, refused.Output())

	changer.Start(append(rule, "--confirm-retention")...)
	for _, n := range c.Nodes {
		require.Contains(t, n.OK("GET", "/api/v1/status/retention", ""), `"90d"`)
		require.Equal(t, want, samplesByEnv(n.Server))
		require.ErrorContains(t, sendAged(n.Server, "late", 100), "retention of 90d")
	}
}

// usersHold makes each change through one node, and expects it on all at once.
func usersHold(t *testing.T, c *harness.Cluster) {
	site, tokens := c.Site(), map[string]string{}
	as := func(user string, node int, stdin string, args ...string) (stdout, stderr string, status int) {
		if user != "" {
			file := filepath.Join(t.TempDir(), "token")
			require.NoError(t, os.WriteFile(file, []byte(tokens[user]), 0o600))
			args = append(args, "--token-file", file)
		}
		return terminal{t, site.Server(node).Address}.run(stdin, args...)
	}
	change := func(user string, node int, stdin string, args ...string) string {
		t.Helper()
		stdout, stderr, status := as(user, node, stdin, args...)
		require.Zero(t, status, stderr)
		return strings.TrimSpace(stdout)
	}
	everywhere := func(user string, status int) {
		t.Helper()
		for _, server := range site.Servers {
			require.Equal(t, status, server.Do("GET", "/api/v1/labels", "", "Authorization: Bearer "+tokens[user]).Status)
		}
	}
	tokens["root"] = change("", 0, "", "user", "add", "root", "--token")
	everywhere("nobody", http.StatusUnauthorized)
	tokens["ann"] = change("root", 1, "", "user", "add", "ann", "--token")
	everywhere("ann", http.StatusForbidden)
	change("root", 2, "grant 'ann', 'R', 'tsdb'\ncreate 'emp', 'f'\nput 'emp', '1', 'f:city', 'Delhi'\n", "shell")
	everywhere("ann", http.StatusOK)
	for node := range site.Servers {
		_, stderr, _ := as("ann", node, "scan 'emp'\n", "shell")
		require.Contains(t, stderr, "lacks R")
	}
	change("root", 0, "grant 'ann', 'R', 'emp'\n", "shell")
	require.Contains(t, change("ann", 1, "scan 'emp'\n", "shell"), "Delhi")
	change("root", 1, "", "user", "remove", "ann")
	everywhere("ann", http.StatusUnauthorized)

	// The first byte of a peer opens no way round the users.
	answer, _ := io.ReadAll(site.Dial(string([]byte{cluster.Marker}) + "GET /api/v1/labels HTTP/1.1\r\nHost: x\r\n\r\n")) // it may be reset
	require.NotContains(t, string(answer), "HTTP/1.1")

	// Without its lease a node serves no data, but still tells its operator why.
	c.Etcd.Kill()
	node, root := site.Server(0), "Authorization: Bearer "+tokens["root"]
	awaitUnready(t, node)
	require.Equal(t, http.StatusServiceUnavailable, node.Do("GET", "/api/v1/labels", "", root).Status)
	require.Equal(t, http.StatusUnauthorized, node.Do("GET", "/metrics", "").Status)
	require.Contains(t, node.OK("GET", "/metrics", "", root), "halite_cluster_lease_held 0\n")
	require.Contains(t, change("root", 0, "", "cluster", "status"), "lapsed")
}
