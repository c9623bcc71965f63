package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/internal/cli"
	"github.com/halitedb/halite/internal/datadir"
)

type userCommand struct {
	Add    userAddCommand    `cmd:"" help:"Add a user. The first is an admin, and turns authentication on."`
	List   userListCommand   `cmd:"" help:"List the users."`
	Set    userSetCommand    `cmd:"" help:"Change a user's groups or rights."`
	Passwd userPasswdCommand `cmd:"" help:"Set a user's password."`
	Remove userRemoveCommand `cmd:"" help:"Remove a user, with its tokens and grants."`
	Token  tokenCommand      `cmd:"" help:"Make or remove a user's bearer tokens."`
}

func (*userCommand) Help() string {
	return `These commands ask a running server, as one of its admins, or work on a stopped server's directory with --data, or on a stopped cluster's bucket with --storage. A new password is asked for at the terminal, or else read from standard input.

Examples:

	halite user add --data /var/lib/halite root
	halite user add --storage s3://metrics/halite root
	halite user add --user root prometheus --metrics write --token
	halite user add --user root grafana --metrics read < password.txt`
}

// usersFlags say where the users are.
type usersFlags struct {
	Data    *string         `xor:"place" placeholder:"DIR" help:"Work on this directory, which no server may be using, and not on a running server."`
	Storage datadir.URL     `xor:"place" placeholder:"s3://BUCKET/PREFIX" help:"Work on the files of a cluster that has never run, or whose nodes have all been stopped."`
	KeyFile datadir.KeyFile `placeholder:"FILE" help:"The keys of that directory or bucket, if it is encrypted."`
	serverFlags
}

func (f usersFlags) users() cli.Users {
	if f.Storage != "" {
		f.Data = new(string(f.Storage))
	}
	return cli.Users{Env: f.env(), Dir: f.Data, KeyFile: f.KeyFile}
}

type oneUserFlags struct {
	Name string `arg:"" help:"The user."`
	usersFlags
}

// none clears the list that a flag sets.
const none = "none"

type rightsFlags struct {
	Admin   *bool    `negatable:"" help:"Whether the user may do everything."`
	Metrics []string `enum:"read,write,admin,none" placeholder:"RIGHT" help:"The user's rights on metrics: any of read, write and admin (to delete), or none."`
	Group   []string `placeholder:"NAME" help:"The user's groups, whose grants it shares, or none."`
}

func (f rightsFlags) change(op auth.Op, user string) (auth.Change, error) {
	c := auth.Change{Op: op, User: user, Admin: f.Admin}
	for _, list := range [][]string{f.Metrics, f.Group} {
		if len(list) > 1 && slices.Contains(list, none) {
			return c, errors.New(none + " cannot be given along with other values")
		}
	}
	if f.Metrics != nil {
		c.Metrics = new(access.Rights)
		for _, name := range f.Metrics {
			*c.Metrics |= cli.MetricRights[name]
		}
	}
	if f.Group != nil {
		c.Groups = &[]string{}
		for _, group := range f.Group {
			if group != none {
				*c.Groups = append(*c.Groups, strings.TrimPrefix(strings.TrimSpace(group), "@"))
			}
		}
	}
	return c, nil
}

// defaultTokenName names the token that a user is added with.
const defaultTokenName = "default"

type userAddCommand struct {
	oneUserFlags
	rightsFlags
	Token      bool `help:"Make a bearer token in place of a password, and print it."`
	NoPassword bool `help:"Set no password, for a user known by a client certificate or by --trust."`
}

func (*userAddCommand) Help() string {
	return `Examples:

	halite user add --data /var/lib/halite root
	halite user add --user root prometheus --metrics write --token
	halite user add --user root grafana --metrics read < password.txt`
}

func (c *userAddCommand) Run(ctx context.Context) error {
	change, err := c.change(auth.Add, c.Name)
	if err != nil {
		return err
	}
	if c.Token {
		change.AddToken = defaultTokenName
	}
	if c.Token || c.NoPassword {
		return c.users().Apply(ctx, change)
	}
	return c.users().ApplyWithPassword(ctx, change)
}

type userListCommand struct{ usersFlags }

func (*userListCommand) Help() string {
	return `Examples:

	halite user list --user root
	halite user list --data /var/lib/halite`
}

func (c *userListCommand) Run(ctx context.Context) error { return c.users().List(ctx) }

type userSetCommand struct {
	oneUserFlags
	rightsFlags
}

func (*userSetCommand) Help() string {
	return `Examples:

	halite user set --user root grafana --metrics read,write
	halite user set --user root grafana --group none --no-admin`
}

func (c *userSetCommand) Run(ctx context.Context) error {
	change, err := c.change(auth.Update, c.Name)
	if err != nil {
		return err
	}
	if change == (auth.Change{Op: auth.Update, User: c.Name}) {
		return fmt.Errorf("say what to change of %s: --metrics, --group, --admin or --no-admin", c.Name)
	}
	return c.users().Apply(ctx, change)
}

type userPasswdCommand struct{ oneUserFlags }

func (*userPasswdCommand) Help() string {
	return `Examples:

	halite user passwd --user root grafana
	halite user passwd --data /var/lib/halite root`
}

func (c *userPasswdCommand) Run(ctx context.Context) error {
	return c.users().ApplyWithPassword(ctx, auth.Change{Op: auth.Update, User: c.Name})
}

type userRemoveCommand struct{ oneUserFlags }

func (*userRemoveCommand) Help() string {
	return `Example:

	halite user remove --user root grafana`
}

func (c *userRemoveCommand) Run(ctx context.Context) error {
	return c.users().Apply(ctx, auth.Change{Op: auth.Remove, User: c.Name})
}

type tokenCommand struct {
	Add    tokenAddCommand    `cmd:"" help:"Make a bearer token, and print it."`
	Remove tokenRemoveCommand `cmd:"" help:"Remove a bearer token."`
}

func (*tokenCommand) Help() string {
	return `To replace a token without a gap, add the new one before removing the old.

Examples:

	halite user token add --user root prometheus second > prometheus.token
	halite user token remove --user root prometheus default`
}

type tokenFlags struct {
	oneUserFlags
	Label string `arg:"" name:"token-name" help:"What the token is called, such as where it is used."`
}

func (f *tokenFlags) Validate() error {
	if f.Label == "" {
		return errors.New("the token needs a name")
	}
	return nil
}

type tokenAddCommand struct{ tokenFlags }

func (*tokenAddCommand) Help() string {
	return `The token is printed only this once, and does not expire.

Example:

	halite user token add --user root prometheus second > prometheus.token`
}

func (c *tokenAddCommand) Run(ctx context.Context) error {
	return c.users().Apply(ctx, auth.Change{Op: auth.Update, User: c.Name, AddToken: c.Label})
}

type tokenRemoveCommand struct{ tokenFlags }

func (*tokenRemoveCommand) Help() string {
	return `Example:

	halite user token remove --user root prometheus default`
}

func (c *tokenRemoveCommand) Run(ctx context.Context) error {
	return c.users().Apply(ctx, auth.Change{Op: auth.Update, User: c.Name, RemoveToken: c.Label})
}
