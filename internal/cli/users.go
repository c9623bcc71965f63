package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/progress"
)

// MetricRights are the rights on metrics, by name.
var MetricRights = map[string]access.Rights{"read": access.Read, "write": access.Write, "admin": access.Admin}

// Users manages the users of a running server or, if Dir is set, of a stopped one.
// Dir may also be the s3:// address of a stopped cluster.
type Users struct {
	Env
	Dir     *string
	KeyFile datadir.KeyFile
}

// List prints a table of the users.
func (u Users) List(ctx context.Context) (err error) {
	var all []auth.Summary
	if u.Dir == nil {
		err = u.ask(ctx, nil, &all)
	} else {
		err = u.withStopped(ctx, false, func(users *auth.Users) error {
			all = users.List()
			return nil
		})
	}
	if err != nil {
		return err
	}
	yes := map[bool]string{true: "yes", false: "no"}
	list := func(items []string) string { return cmp.Or(strings.Join(items, ","), "-") }
	w := tabwriter.NewWriter(u.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "USER\tADMIN\tMETRICS\tGROUPS\tPASSWORD\tTOKENS")
	for _, s := range all {
		var rights []string
		for _, name := range []string{"read", "write", "admin"} {
			if s.Metrics&MetricRights[name] != 0 {
				rights = append(rights, name)
			}
		}
		fmt.Fprintln(w, strings.Join([]string{s.Name, yes[s.Admin], list(rights), list(s.Groups), yes[s.HasPassword], list(s.Tokens)}, "\t"))
	}
	return w.Flush()
}

// ApplyWithPassword is Apply with a new password, which it asks for.
func (u Users) ApplyWithPassword(ctx context.Context, c auth.Change) error {
	password, err := u.newPassword(ctx, c.User)
	if err != nil {
		return err
	}
	c.Password = &password
	return u.Apply(ctx, c)
}

// Apply makes a change, and prints the token if it makes one.
func (u Users) Apply(ctx context.Context, c auth.Change) (err error) {
	var outcome auth.Outcome
	if u.Dir == nil {
		var body []byte
		if body, err = json.Marshal(c); err == nil {
			err = u.ask(ctx, body, &outcome)
		}
	} else {
		err = u.withStopped(ctx, c.Op == auth.Add, func(users *auth.Users) (err error) {
			outcome, err = users.Apply(ctx, c)
			return err
		})
	}
	if err != nil {
		return err
	}
	if outcome.First {
		fmt.Fprintf(u.Stderr, "%s is the first user, and so an admin. From now on every client has to say who it is.\n", c.User)
	}
	if outcome.Token != "" {
		fmt.Fprintln(u.Stderr, "Keep this token: it cannot be shown again.")
		_, err = fmt.Fprintln(u.Stdout, outcome.Token)
	}
	return err
}

func (u Users) ask(ctx context.Context, body []byte, answer any) error {
	status := progress.New(u.Stderr)
	defer status.End()
	s, err := u.connect(ctx, status)
	if err != nil {
		return err
	}
	err = s.read(ctx, client.Request{Path: auth.Path, Body: body}, func(r io.Reader) error { return json.NewDecoder(r).Decode(answer) })
	if errors.Is(err, client.ErrUnreachable) {
		err = fmt.Errorf("%w\nFor a server that is stopped, name its directory with --data, or its cluster's bucket with --storage", err)
	}
	return err
}

// openDir leaves a mistyped directory as it is, unless it may create a store.
func (u Users) openDir(ctx context.Context, create bool) (datadir.Place, error) {
	if !create {
		dir, err := datadir.InspectPlace(ctx, *u.Dir, u.KeyFile)
		if err != nil {
			return nil, err
		}
		exists, err := colstore.Exists(dir)
		if err := errors.Join(err, dir.Close()); err != nil || !exists {
			return nil, cmp.Or(err, fmt.Errorf("data directory %s: there is no store here", *u.Dir))
		}
	}
	return datadir.OpenDatabase(ctx, *u.Dir, u.KeyFile)
}

func (u Users) withStopped(ctx context.Context, create bool, use func(*auth.Users) error) (err error) {
	dir, err := u.openDir(ctx, create)
	if errors.Is(err, storage.ErrLocked) {
		return fmt.Errorf("%w; leave out --data to ask that server", err)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	store, err := colstore.Open(colstore.Options{Storage: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	tables := service.Embed(store)
	policy, err := access.OpenPolicy(ctx, tables)
	if err != nil {
		return err
	}
	defer policy.Close()
	users, err := auth.OpenUsers(ctx, tables, policy)
	if err != nil {
		return err
	}
	return use(users)
}
