package main

import (
	"context"
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	"github.com/halitedb/halite/colstore/storage/encrypted"
	"github.com/halitedb/halite/internal/datadir"
)

type keyCommand struct {
	Add     keyAddCommand     `cmd:"" help:"Make a key file, or add a new key to one."`
	Status  keyStatusCommand  `cmd:"" help:"Show which keys a data directory, cluster or backup needs."`
	Use     keyUseCommand     `cmd:"" help:"Have a cluster encrypt new files with the newest key."`
	Rewrite keyRewriteCommand `cmd:"" help:"Rewrite a data directory or backup under the newest key."`
	Encrypt keyEncryptCommand `cmd:"" help:"Encrypt a plain data directory or backup in place."`
	Decrypt keyDecryptCommand `cmd:"" help:"Make an encrypted data directory or backup plain."`
}

func (*keyCommand) Help() string {
	return `Examples:

	halite key add /etc/halite/keys
	halite key encrypt --data /var/lib/halite --key-file /etc/halite/keys`
}

type keyAddCommand struct {
	File string `arg:"" help:"The key file; made if missing."`
}

func (*keyAddCommand) Help() string {
	return `A single server uses the new key from its next start, and a cluster after "halite key use". Keep a copy of the file away from the data, which cannot be read without it.

Example:

	halite key add /etc/halite/keys
	halite serve --key-file /etc/halite/keys`
}

func (c *keyAddCommand) Run(k *kong.Context) error {
	id, err := encrypted.AddKey(c.File, time.Now())
	if err == nil {
		_, err = fmt.Fprintf(k.Stdout, "Added key %s to %s. Keep a copy of that file: lost keys mean lost data.\n", id, c.File)
	}
	return err
}

type keyStatusCommand struct{ datadir.Flags }

func (*keyStatusCommand) Help() string {
	return `Examples:

	halite key status --data /var/lib/halite --key-file /etc/halite/keys
	halite key status --storage s3://halite/prod`
}

func (c *keyStatusCommand) Run(ctx context.Context, k *kong.Context) error {
	return datadir.DescribeKeys(ctx, c.Flags, k.Stdout)
}

type keyUseCommand struct {
	Storage datadir.URL     `required:"" placeholder:"s3://BUCKET/PREFIX" help:"The files of the cluster, which may be running."`
	KeyFile datadir.KeyFile `required:"" placeholder:"FILE" help:"The cluster's keys, with the new one last."`
}

func (*keyUseCommand) Help() string {
	return `First restart every node with the new key file, so that all can read what any writes. After this command, each uses the new key from its next start.

Example:

	halite key use --storage s3://halite/prod --key-file /etc/halite/keys`
}

func (c *keyUseCommand) Run(ctx context.Context, k *kong.Context) error {
	return datadir.UseNewestKey(ctx, c.Storage, c.KeyFile, k.Stdout)
}

const rewriteHelp = `Needs --key-file, and room for one more copy of the largest file. If it is interrupted, run it again.`

type keyRewriteCommand struct{ datadir.Flags }

func (*keyRewriteCommand) Help() string {
	return rewriteHelp + `

Example:

	halite key rewrite --data /var/lib/halite --key-file /etc/halite/keys`
}

func (c *keyRewriteCommand) Run(ctx context.Context, k *kong.Context) error {
	return datadir.Rewrite(ctx, c.Flags, encrypted.Rotate, k.Stdout)
}

type keyEncryptCommand struct{ datadir.Flags }

func (*keyEncryptCommand) Help() string {
	return rewriteHelp + `

Example:

	halite key encrypt --data /var/lib/halite --key-file /etc/halite/keys`
}

func (c *keyEncryptCommand) Run(ctx context.Context, k *kong.Context) error {
	return datadir.Rewrite(ctx, c.Flags, encrypted.Encrypt, k.Stdout)
}

type keyDecryptCommand struct{ datadir.Flags }

func (*keyDecryptCommand) Help() string {
	return rewriteHelp + `

Example:

	halite key decrypt --data /var/lib/halite --key-file /etc/halite/keys`
}

func (c *keyDecryptCommand) Run(ctx context.Context, k *kong.Context) error {
	return datadir.Rewrite(ctx, c.Flags, encrypted.Decrypt, k.Stdout)
}
