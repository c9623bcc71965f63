package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/repair"
)

type verifyCommand struct{ datadir.Flags }

func (*verifyCommand) Help() string {
	return `Checks the manifest, every block of every store file and every log, and changes nothing. The exit status is 0 only if all is sound.

Examples:

	halite verify --data /var/lib/halite
	halite verify --storage s3://halite/prod`
}

func (c *verifyCommand) Run(ctx context.Context, k *kong.Context) error {
	return repair.Verify(ctx, c.Flags, k.Stdout)
}

type repairCommand struct{ datadir.Flags }

func (*repairCommand) Help() string {
	return `Moves damaged files to DIR/damaged, and says what was lost with them. "halite verify" shows that beforehand. Damage to the manifest or the series index is refused, and needs a backup.

Example:

	halite repair --data /var/lib/halite`
}

func (c *repairCommand) Run(ctx context.Context, k *kong.Context) error {
	return repair.Run(ctx, c.Flags, k.Stdout)
}
