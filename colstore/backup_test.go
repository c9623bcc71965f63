package colstore_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

// backupRig is a store that is written in rounds, each one batch of a row and a sample.
type backupRig struct {
	t      testing.TB
	disk   *storage.Memory
	store  *colstore.Store
	table  *colstore.Table
	tracks []colstore.Handle
	rounds atomic.Int64
}

func newBackupRig(t testing.TB) *backupRig { return openBackupRig(t, storage.NewMemory()) }

func openBackupRig(t testing.TB, disk *storage.Memory) *backupRig {
	store, table := open(t, colstore.Options{Storage: disk})
	return &backupRig{t: t, disk: disk, store: store, table: table, tracks: handles(table, 4, 8)}
}

func roundKey(round int64) []byte { return fmt.Appendf(nil, "row%06d", round) }

func (r *backupRig) write(rounds int) *backupRig {
	batch, family := r.store.NewBatch(), must(r.table.Family("f"))
	for range rounds {
		round := r.rounds.Load()
		batch.Put(family, roundKey(round), nil, []byte("value"))
		batch.Append(&r.tracks[round%8], round*1000, column.FloatNumber(float64(round)))
		check(batch.Commit(r.t.Context()))
		r.rounds.Add(1)
	}
	return r
}

func (r *backupRig) cells() []string { return must(dump(r.table, colstore.Selection{})) }

func (r *backupRig) stream(held []string) []byte {
	pin := must(r.store.Pin(r.t.Context()))
	defer pin.Release()
	var stream bytes.Buffer
	check(pin.Send(&stream, held))
	return stream.Bytes()
}

func (r *backupRig) backUp(to storage.Storage) (colstore.BackupReport, error) {
	target, err := colstore.OpenBackupTarget(to)
	if err != nil {
		return colstore.BackupReport{}, err
	}
	return target.Receive(bytes.NewReader(r.stream(target.Held())), nil)
}

func restored(t testing.TB, backup storage.Storage) *backupRig {
	disk := storage.NewMemory()
	must(colstore.RestoreBackup(t.Context(), backup, disk, nil))
	return openBackupRig(t, disk)
}

// failFromStep fails the step'th operation and all after it, and reports whether it came to that.
func failFromStep(disk *storage.Memory, step int) (failed func() bool) {
	disk.SetFault(func(string, string) error {
		if step--; step < 0 {
			return io.ErrClosedPipe
		}
		return nil
	})
	return func() bool { return step < 0 }
}

func TestBackupUnderLoadHasEveryAcknowledgedWrite(t *testing.T) {
	rig, backup := newBackupRig(t).write(10), storage.NewMemory()
	permits := make(chan struct{}, 1)
	var writer sync.WaitGroup
	writer.Go(func() {
		for range permits {
			rig.write(100)
		}
	})
	defer writer.Wait()
	defer close(permits)
	for i := range int64(10) {
		permits <- struct{}{}
		acknowledged := rig.rounds.Load()
		target, pin := must(colstore.OpenBackupTarget(backup)), must(rig.store.Pin(t.Context()))
		permits <- struct{}{}
		check(rig.table.Split(roundKey(i*100 + 5)))
		check(rig.store.Compact(t.Context()))
		var stream bytes.Buffer
		check(pin.Send(&stream, target.Held()))
		pin.Release()
		must(target.Receive(&stream, nil))

		// It is the state after some whole batch, and none before the last acknowledged.
		got := restored(t, backup).cells()
		require.GreaterOrEqual(t, int64(len(got)), 2*acknowledged)
		want := newBackupRig(t).write(len(got) / 2).cells()
		require.Len(t, got, len(want))
		for j := range want {
			if strings.HasPrefix(want[j], `"row`) { // its timestamp is the clock's
				want[j], _, _ = strings.Cut(want[j], "@")
				got[j], _, _ = strings.Cut(got[j], "@")
			}
		}
		require.Equal(t, want, got)
	}
}

func TestPinnedFilesGoOnRelease(t *testing.T) {
	rig := newBackupRig(t).write(5)
	pin := must(rig.store.Pin(t.Context()))
	pinned := slices.DeleteFunc(must(rig.disk.List()), func(name string) bool {
		return !strings.HasSuffix(name, ".cells") && !strings.HasSuffix(name, ".tracks")
	})
	require.Len(t, pinned, 2)
	check(rig.write(5).store.Compact(t.Context()))
	require.Subset(t, must(rig.disk.List()), pinned)
	pin.Release()
	eventually(t, "the pinned files were deleted", func() bool {
		return !slices.ContainsFunc(must(rig.disk.List()), func(name string) bool { return slices.Contains(pinned, name) })
	})
}

func TestBackupCopiesOnlyNewFiles(t *testing.T) {
	rig, backup := newBackupRig(t).write(50), storage.NewMemory()
	first := must(rig.backUp(backup))
	require.EqualValues(t, 2, first.Copied.Files)
	require.Equal(t, colstore.BackupReport{Kept: first.Copied}, must(rig.backUp(backup)))

	check(storage.WriteFile(backup, "notes.txt", nil))
	second := must(rig.write(1).backUp(backup))
	require.EqualValues(t, 2, second.Copied.Files)
	require.Equal(t, first.Copied, second.Kept)

	check(rig.store.Compact(t.Context()))
	require.EqualValues(t, 4, must(rig.backUp(backup)).Removed.Files)
	names := must(backup.List())
	require.Len(t, names, 4)
	require.Contains(t, names, "notes.txt")

	files := filesOn(backup)
	cut := names[slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, ".cells") })]
	files[cut] = files[cut][:10]
	backup = diskOf(files)
	require.EqualValues(t, 1, must(rig.backUp(backup)).Copied.Files)
	require.Equal(t, rig.cells(), restored(t, backup).cells())
}

func TestBackupKeepsTheFilesOfSnapshots(t *testing.T) {
	rig, backup := newBackupRig(t).write(5), storage.NewMemory()
	check(rig.table.Snapshot(t.Context(), "early"))
	check(rig.write(5).store.Compact(t.Context()))
	require.EqualValues(t, 4, must(rig.backUp(backup)).Copied.Files)
	require.Equal(t, rig.cells(), restored(t, backup).cells())
}

func TestInterruptedBackupLeavesAWholeOne(t *testing.T) {
	rig, backup := newBackupRig(t).write(5), storage.NewMemory()
	must(rig.backUp(backup))
	before, files := rig.cells(), filesOn(backup)
	check(rig.write(5).store.Compact(t.Context()))
	after := rig.cells()

	for step := 0; ; step++ {
		disk := diskOf(files)
		failed := failFromStep(disk, step)
		_, err := rig.backUp(disk)
		if !failed() {
			require.NoError(t, err)
			break
		}
		require.Error(t, err)
		disk = disk.Crash(rand.New(rand.NewPCG(uint64(step), 0)))
		require.Contains(t, [][]string{before, after}, restored(t, disk).cells())
		must(rig.backUp(disk))
		require.Equal(t, after, restored(t, disk).cells())
		require.Len(t, must(disk.List()), 3)
	}

	stream := rig.stream(nil)
	for at := range stream {
		flipped := slices.Clone(stream)
		flipped[at] ^= 1 << (at % 8)
		for _, bad := range [][]byte{stream[:at], flipped} {
			disk := diskOf(files)
			_, err := must(colstore.OpenBackupTarget(disk)).Receive(bytes.NewReader(bad), nil)
			require.Error(t, err, "byte %d", at)
			require.Subset(t, filesOn(disk), files)
		}
	}

	disk := diskOf(files)
	_, err := must(colstore.OpenBackupTarget(disk)).Receive(bytes.NewReader(stream[:len(stream)-1]), nil)
	require.Error(t, err)
	require.EqualValues(t, 1, must(rig.backUp(disk)).Copied.Files, "what had arrived is not sent again")
}

func TestBackupAndRestoreLeaveOtherDirectoriesAlone(t *testing.T) {
	rig, backup := newBackupRig(t).write(5), storage.NewMemory()
	must(rig.backUp(backup))
	early, another, later := filesOn(rig.disk), storage.NewMemory(), storage.NewMemory()
	must(restored(t, backup).backUp(another))
	must(rig.write(1).backUp(later))
	rig = openBackupRig(t, diskOf(early))

	for cause, files := range map[string]map[string][]byte{
		"different database": filesOn(another),
		"later writes":       filesOn(later),
		"data directory":     early,
		"photo.jpg":          {"photo.jpg": {1}},
		"00000001.cells":     {"00000001.cells": {1}},
	} {
		disk := diskOf(files)
		_, err := rig.backUp(disk)
		require.ErrorContains(t, err, cause)
		_, err = colstore.RestoreBackup(t.Context(), backup, disk, nil)
		require.ErrorContains(t, err, "new or empty")
		require.Equal(t, files, filesOn(disk))
	}
	_, err := colstore.Open(colstore.Options{Storage: backup})
	require.ErrorContains(t, err, "this is a backup")
	_, err = colstore.Verify(t.Context(), backup)
	require.ErrorContains(t, err, "this is a backup")
	require.Zero(t, must(rig.backUp(backup)).Copied, "a reopened store is the same database")
}

func TestInterruptedRestoreCanBeRunAgain(t *testing.T) {
	rig, backup := newBackupRig(t).write(20), storage.NewMemory()
	must(rig.backUp(backup))
	for step := 0; ; step++ {
		disk := storage.NewMemory()
		failed := failFromStep(disk, step)
		_, err := colstore.RestoreBackup(t.Context(), backup, disk, nil)
		if !failed() {
			require.NoError(t, err)
			break
		}
		disk = disk.Crash(rand.New(rand.NewPCG(uint64(step), 0)))
		if names := must(disk.List()); !slices.Contains(names, "00000001.manifest") {
			if len(names) > 0 {
				_, err = colstore.Open(colstore.Options{Storage: disk})
				require.ErrorContains(t, err, "run it again")
			}
			must(colstore.RestoreBackup(t.Context(), backup, disk, nil))
		}
		require.Equal(t, rig.cells(), openBackupRig(t, disk).cells())
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := colstore.RestoreBackup(ctx, backup, storage.NewMemory(), nil)
	require.ErrorIs(t, err, context.Canceled)
}

func TestRestoreVerifiesEveryByte(t *testing.T) {
	backup := storage.NewMemory()
	must(newBackupRig(t).write(20).backUp(backup))
	files := filesOn(backup)
	for name, data := range files {
		for at := range data {
			data[at] ^= 1 << (at % 8)
			_, err := colstore.RestoreBackup(t.Context(), diskOf(files), storage.NewMemory(), nil)
			if damage, ok := errors.AsType[*storage.CorruptionError](err); !ok || damage.File != name {
				t.Fatalf("byte %d of %s: got %v", at, name, err)
			}
			data[at] ^= 1 << (at % 8)
		}
	}
}

func TestDamageInTheStoreNeverReachesABackup(t *testing.T) {
	rig := newBackupRig(t).write(20)
	check(rig.store.Close())
	files := filesOn(rig.disk)
	for name := range files {
		if strings.HasSuffix(name, ".cells") {
			files[name][0] ^= 1
		}
	}
	pin := must(openBackupRig(t, diskOf(files)).store.Pin(t.Context()))
	defer pin.Release()
	require.ErrorContains(t, pin.Send(io.Discard, nil), ".cells is damaged")
}

func FuzzBackupStream(f *testing.F) {
	f.Add(newBackupRig(f).write(3).stream(nil))
	f.Fuzz(func(t *testing.T, stream []byte) {
		backup := storage.NewMemory()
		if _, err := must(colstore.OpenBackupTarget(backup)).Receive(bytes.NewReader(stream), nil); err != nil {
			_, err = colstore.RestoreBackup(t.Context(), backup, storage.NewMemory(), nil)
			require.ErrorContains(t, err, "no finished backup")
		}
	})
}

func TestABackupMendsAFileThatHasRotted(t *testing.T) {
	rig, backup := newBackupRig(t).write(10), storage.NewMemory()
	must(rig.backUp(backup))
	files := filesOn(backup)
	for name := range files {
		if !strings.HasSuffix(name, ".backup") {
			rotten := diskOf(flipped(files, name, 0))
			require.EqualValues(t, 1, must(rig.backUp(rotten)).Copied.Files)
			require.Equal(t, rig.cells(), restored(t, rotten).cells())
		}
	}
}

func TestARepairedStoreCannotReplaceItsBackup(t *testing.T) {
	rig, backup := newBackupRig(t).write(10), storage.NewMemory()
	must(rig.backUp(backup))
	damaged := diskOf(flipped(filesOn(rig.disk), "00000001.cells", 0))
	must(colstore.Repair(t.Context(), colstore.RepairOptions{Storage: damaged, Aside: storage.NewMemory()}))
	_, err := openBackupRig(t, damaged).backUp(backup)
	require.ErrorContains(t, err, "repaired one counts as new")
	require.Equal(t, rig.cells(), restored(t, backup).cells())
}
