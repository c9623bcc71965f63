package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/halitedb/halite/internal/cli"
	"github.com/halitedb/halite/internal/datadir"
)

type backupCommand struct {
	serverFlags
	Dir     string          `arg:"" help:"Directory of the backup, on this machine and made if missing, or s3://BUCKET/PREFIX."`
	KeyFile datadir.KeyFile `placeholder:"FILE" help:"Encrypt the backup with these keys; required if the server is encrypted."`
}

func (*backupCommand) Help() string {
	return `The backup has every write that was acknowledged before the command began. Run again on the same directory, it copies only new files, and replaces the earlier backup once the new one is whole.

Examples:

	halite backup /mnt/backups/halite
	halite backup --addr db1:4242 /mnt/backups/db1
	halite backup s3://backups/halite`
}

func (c *backupCommand) Run(ctx context.Context) error {
	return cli.Backup(ctx, c.env(), c.Dir, c.KeyFile)
}

type restoreCommand struct {
	Dir     string          `arg:"" help:"Directory of the backup, or s3://BUCKET/PREFIX."`
	Data    string          `xor:"place" placeholder:"DIR" help:"The data directory to make; it must be new or empty."`
	Storage datadir.URL     `xor:"place" placeholder:"s3://BUCKET/PREFIX" help:"Make a cluster's files under this empty prefix, in place of --data."`
	KeyFile datadir.KeyFile `placeholder:"FILE" help:"The keys of an encrypted backup, which also encrypt what is restored."`
}

func (*restoreCommand) Help() string {
	return `Needs no server, and verifies every byte. If it is interrupted, run it again.

Examples:

	halite restore /mnt/backups/halite --data ./halite-data
	halite restore s3://backups/halite --storage s3://halite/prod`
}

func (c *restoreCommand) Validate() error {
	if c.Data == "" && c.Storage == "" {
		return errors.New("missing flags: --data=DIR or --storage=s3://BUCKET/PREFIX")
	}
	return nil
}

func (c *restoreCommand) Run(ctx context.Context) error {
	return cli.Restore(ctx, cli.Env{Stderr: os.Stderr}, c.Dir, cmp.Or(string(c.Storage), c.Data), c.KeyFile)
}
