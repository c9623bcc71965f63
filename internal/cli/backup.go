package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/progress"
)

// Backup makes or updates the backup of a running server at path, a directory or an s3:// address.
func Backup(ctx context.Context, env Env, path string, keyFile datadir.KeyFile) error {
	status, began := progress.New(env.Stderr), time.Now()
	defer status.End()
	server, err := env.connect(ctx, status)
	if err != nil {
		return err
	}
	var report colstore.BackupReport
	err = withPlace(ctx, datadir.OpenBackup, path, keyFile, func(dir storage.Storage) (err error) {
		report, err = server.backUp(ctx, dir, keyFile != "", showBytes(status, "copying"))
		return err
	})
	if err != nil {
		return fmt.Errorf("back up to %s: %w", path, err)
	}
	status.End()
	status.Say(fmt.Sprintf("backed up to %s in %v: copied %s, kept %s, removed %s", path, since(began),
		countFiles(report.Copied), countFiles(report.Kept), countFiles(report.Removed)))
	return nil
}

func (s server) backUp(ctx context.Context, to storage.Storage, encrypted bool, show colstore.Progress) (report colstore.BackupReport, err error) {
	target, err := colstore.OpenBackupTarget(to)
	if err != nil {
		return report, err
	}
	body, err := json.Marshal(map[string]any{"held": target.Held(), "encrypted": encrypted})
	if err != nil {
		return report, err
	}
	request := client.Request{Path: "/api/admin/backup", Header: http.Header{"Content-Type": {"application/json"}}, Body: body}
	err = s.read(ctx, request, func(stream io.Reader) (err error) {
		report, err = target.Receive(stream, show)
		return err
	})
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w\nThe server broke off, and its log may say why. Any earlier backup is whole; run this again to go on", err)
	}
	return report, err
}

// Restore makes a data directory, or a cluster's files, at dataPath from the backup at path.
func Restore(ctx context.Context, env Env, path, dataPath string, keyFile datadir.KeyFile) error {
	status, began := progress.New(env.Stderr), time.Now()
	defer status.End()
	var total colstore.FileTotal
	err := withPlace(ctx, datadir.InspectPlace, path, keyFile, func(from storage.Storage) error {
		// Before the target is opened, which settles whether a bucket is encrypted.
		names, err := from.List()
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".backup") }) {
			return errors.New("there is no finished backup")
		}
		return withPlace(ctx, datadir.OpenDatabase, dataPath, keyFile, func(to storage.Storage) (err error) {
			total, err = colstore.RestoreBackup(ctx, from, to, showBytes(status, "restoring"))
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("restore %s to %s: %w", path, dataPath, err)
	}
	status.End()
	status.Say(fmt.Sprintf("restored and verified %s to %s in %v", countFiles(total), dataPath, since(began)))
	return nil
}

type opener func(context.Context, string, datadir.KeyFile) (datadir.Place, error)

// withPlace holds a directory's lock, which keeps servers and other runs out.
func withPlace(ctx context.Context, open opener, path string, keyFile datadir.KeyFile, use func(storage.Storage) error) error {
	dir, err := open(ctx, path, keyFile)
	if err != nil {
		return err
	}
	return errors.Join(use(dir), dir.Close())
}

func showBytes(status *progress.Status, title string) colstore.Progress {
	return func(total int64) io.Writer {
		status.BeginBytes(title, total)
		return status
	}
}
