package tsdb

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

func TestBackupHasTheUIDOfAMetricThatCameBetweenTwoFlushes(t *testing.T) {
	c := openTestCluster(t, 2, Options{SaltBuckets: 1})
	c.arrange(0, 1)
	home, owner := c.db(0), c.db(1)
	owner.write(at(named("early"), midnight, 1))

	c.Nodes[1].Isolate()
	flushes, stream := home.store.Stats().Flushes, make(chan *bytes.Buffer, 1)
	go func() {
		sent := new(bytes.Buffer)
		if pin, err := home.Pin(t.Context()); assert.NoError(t, err) {
			assert.NoError(t, pin.Send(sent, nil))
			pin.Release()
		}
		stream <- sent
	}()
	c.Await("the home's flush", func() bool { return home.store.Stats().Flushes > flushes })
	owner.write(at(named("late"), midnight, 2))
	c.Nodes[1].Resume()

	backup, files := storage.NewMemory(), storage.NewMemory()
	target, err := colstore.OpenBackupTarget(backup)
	check(t, err)
	_, err = target.Receive(<-stream, nil)
	check(t, err)
	_, err = colstore.RestoreBackup(t.Context(), backup, files, nil)
	check(t, err)
	store, err := colstore.Open(colstore.Options{Storage: files})
	check(t, err)
	defer store.Close()
	db, err := Open(store, Options{})
	check(t, err)
	defer db.Close()

	series, err := db.Select(t.Context(), column.AllTime())
	check(t, err)
	require.Len(t, series, 2)
	for _, s := range series {
		uid, err := db.FindUID(MetricName, s.Labels.Get(metricLabel))
		check(t, err)
		require.Equal(t, UID(s.Metric), uid, s.Labels.String())
	}
}
