package cluster_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/storage"
)

func TestBackupHasNoSecret(t *testing.T) {
	c := start(t, 2, cluster.Options{})
	fill(t, c.Nodes[0], 20)
	secretOf := func(bucket storage.Storage) []byte {
		var identity struct{ Secret []byte }
		data, err := storage.ReadFile(bucket, cluster.IdentityFile)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &identity))
		return identity.Secret
	}
	secret := secretOf(c.Bucket)

	pin, err := c.Nodes[0].Store().Pin(t.Context())
	require.NoError(t, err)
	defer pin.Release()
	var stream bytes.Buffer
	require.NoError(t, pin.Send(&stream, nil))
	require.False(t, bytes.Contains(stream.Bytes(), secret))
	require.False(t, bytes.Contains(stream.Bytes(), base64.StdEncoding.AppendEncode(nil, secret)))

	backup, bucket := storage.NewMemory(), storage.NewMemory()
	target, err := colstore.OpenBackupTarget(backup)
	require.NoError(t, err)
	_, err = target.Receive(&stream, nil)
	require.NoError(t, err)
	names, err := backup.List()
	require.NoError(t, err)
	require.NotContains(t, names, cluster.IdentityFile)

	_, err = colstore.RestoreBackup(t.Context(), backup, bucket, nil)
	require.NoError(t, err)
	restored := clustertest.New(t, 1, clustertest.Options{Bucket: bucket, Setup: serveRows})
	restored.Settle()
	requireFilled(t, restored.Nodes[0], 20)
	require.NotEqual(t, secret, secretOf(bucket))
}
