package datadir

import (
	"context"
	"io"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
	"github.com/halitedb/halite/colstore/storage/s3"
)

// Place is a directory or an s3:// address that a command has opened. Only a
// directory is locked.
type Place interface {
	storage.Storage
	io.Closer
}

func asPlace[P Place](p P, err error) (Place, error) {
	if err != nil {
		return nil, err
	}
	return p, nil
}

// InspectPlace opens a database or a backup for a caller that only reads. It makes and removes nothing.
func InspectPlace(ctx context.Context, where string, keyFile KeyFile) (Place, error) {
	if s3.IsURL(where) {
		return openForCommand(ctx, where, keyFile, true, encrypted.Open)
	}
	return asPlace(open(storage.InspectDir, where, keyFile))
}

// OpenBackup opens a backup, or the place for a new one.
func OpenBackup(ctx context.Context, where string, keyFile KeyFile) (Place, error) {
	if s3.IsURL(where) {
		return openForCommand(ctx, where, keyFile, false, encrypted.Open)
	}
	return asPlace(Open(where, keyFile))
}

// OpenDatabase opens a single node's or a cluster's files, or the place for new ones.
func OpenDatabase(ctx context.Context, where string, keyFile KeyFile) (Place, error) {
	if s3.IsURL(where) {
		return openForCommand(ctx, where, keyFile, false, encrypted.OpenShared)
	}
	return asPlace(Open(where, keyFile))
}
