package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/halitedb/halite/internal/repair"
)

type stoppedDataFlags struct {
	Data string `default:"./halite-data" placeholder:"DIR" help:"Directory of the database, which no server may be using (default: ${default})."`
}

type verifyCommand struct{ stoppedDataFlags }

func (*verifyCommand) Help() string {
	return `Checks the manifest, every block of every store file and every log, and changes nothing. The exit status is 0 only if all is sound.`
}

func (c *verifyCommand) Run(ctx context.Context, k *kong.Context) error {
	return repair.Verify(ctx, c.Data, k.Stdout)
}

type repairCommand struct{ stoppedDataFlags }

func (*repairCommand) Help() string {
	return `Moves damaged files to DIR/damaged, and says what was lost with them. "halite verify" shows that beforehand. Damage to the manifest or the series index is refused, and needs a backup.`
}

func (c *repairCommand) Run(ctx context.Context, k *kong.Context) error {
	return repair.Run(ctx, c.Data, k.Stdout)
}
