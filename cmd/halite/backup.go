package main

import (
	"context"
	"os"

	"github.com/halitedb/halite/internal/cli"
	"github.com/halitedb/halite/internal/datadir"
)

type backupCommand struct {
	serverFlags
	Dir     string          `arg:"" help:"Directory of the backup, on this machine; made if missing."`
	KeyFile datadir.KeyFile `placeholder:"FILE" help:"Encrypt the backup with these keys; required if the server is encrypted."`
}

func (*backupCommand) Help() string {
	return `The backup has every write that was acknowledged before the command began. Run again on the same directory, it copies only new files, and replaces the earlier backup once the new one is whole.

Examples:

	halite backup /mnt/backups/halite
	halite backup --addr db1:4242 /mnt/backups/db1`
}

func (c *backupCommand) Run(ctx context.Context) error {
	return cli.Backup(ctx, c.env(), c.Dir, c.KeyFile)
}

type restoreCommand struct {
	Dir     string          `arg:"" help:"Directory of the backup."`
	Data    string          `required:"" placeholder:"DIR" help:"The data directory to make; it must be new or empty."`
	KeyFile datadir.KeyFile `placeholder:"FILE" help:"The keys of an encrypted backup, which also encrypt the data directory."`
}

func (*restoreCommand) Help() string {
	return `Needs no server, and verifies every byte. If it is interrupted, run it again.

Example:

	halite restore /mnt/backups/halite --data ./halite-data
	halite serve --data ./halite-data`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	return cli.Restore(ctx, cli.Env{Stderr: os.Stderr}, c.Dir, c.Data, c.KeyFile)
}
