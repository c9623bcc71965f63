package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/halitedb/halite/colstore/access"
)

// tokenPrefix lets people, and scanners for leaked secrets, tell what a token is.
const tokenPrefix = "halite_"

// validName leaves out the colon of basic authentication, and the leading '@' of a group.
var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.@+-]{0,127}$`)

// Op is a kind of Change.
type Op string

// The kinds of change.
const (
	Add    Op = "add"
	Update Op = "update"
	Remove Op = "remove"
)

// Change is a change to one user. Fields that are left out change nothing.
type Change struct {
	Op   Op     `json:"op"`
	User string `json:"user"`

	Password *string   `json:"password,omitempty"`
	Groups   *[]string `json:"groups,omitempty"`
	// Admin has every right. The first user is one unless this says otherwise, which fails.
	Admin *bool `json:"admin,omitempty"`
	// Metrics replaces the user's own grant on metrics.
	Metrics *access.Rights `json:"metrics,omitempty"`
	// AddToken and RemoveToken are names of tokens. The same in both replaces one.
	AddToken    string `json:"addToken,omitempty"`
	RemoveToken string `json:"removeToken,omitempty"`
}

// Outcome is what a Change did beyond what it said.
type Outcome struct {
	// Token is the one that was added. It cannot be shown again.
	Token string `json:"token,omitempty"`
	// First means that the user is the only one, and therefore an admin.
	First bool `json:"first,omitempty"`
}

// invalidError refuses a Change that cannot be made.
type invalidError struct{ reason string }

func (e *invalidError) Error() string { return e.reason }

func invalid(format string, args ...any) error { return &invalidError{fmt.Sprintf(format, args...)} }

// Apply makes a change.
func (u *Users) Apply(ctx context.Context, c Change) (Outcome, error) {
	if err := c.check(); err != nil {
		return Outcome{}, err
	}
	var made secrets
	if c.AddToken != "" {
		made.token = tokenPrefix + rand.Text()
	}
	if c.Password != nil {
		var err error
		if made.password, err = hashPassword(*c.Password, u.iterations); err != nil {
			return Outcome{}, err
		}
	}

	var outcome Outcome
	err := u.policy.Exclusively(ctx, func(ctx context.Context) (err error) {
		outcome, err = u.apply(context.WithoutCancel(ctx), c, made) // what is stored must also be put in force
		return err
	})
	return outcome, err
}

func (u *Users) apply(ctx context.Context, c Change, made secrets) (Outcome, error) {
	for {
		before := u.roster.Load()
		a, err := c.applyTo(before, made)
		if err != nil {
			return Outcome{}, err
		}
		// Grants go first, so that no failure leaves those of a user who is gone.
		if err := u.changeGrants(ctx, c); err != nil {
			return Outcome{}, err
		}
		stored, err := u.store(ctx, before, c.User, a)
		if err := errors.Join(err, u.policy.Publish(ctx, TableName)); err != nil {
			return Outcome{}, err
		}
		if stored {
			return Outcome{Token: made.token, First: len(before.accounts) == 0}, nil
		}
	}
}

func (u *Users) changeGrants(ctx context.Context, c Change) error {
	switch {
	case c.Op == Remove:
		return u.policy.Forget(ctx, c.User)
	case c.Metrics != nil:
		return u.policy.Grant(ctx, access.Grant{Grantee: c.User, Scope: metricsScope, Rights: *c.Metrics})
	}
	return nil
}

func (c Change) check() error {
	if c.Op != Add && c.Op != Update && c.Op != Remove {
		return invalid("the op must be %s, %s or %s", Add, Update, Remove)
	}
	names := []string{c.User}
	if c.Groups != nil {
		names = append(names, *c.Groups...)
	}
	if c.AddToken != "" {
		names = append(names, c.AddToken)
	}
	for _, name := range names {
		if !validName.MatchString(name) {
			return invalid("%.140q is not a name: use 1 to 128 letters, digits and underscores and, after the first, any of .@+-", name)
		}
	}
	return nil
}

// secrets are those that a change brings.
type secrets struct {
	password *passwordHash
	token    string
}

// applyTo returns the user's account after the change, or nil if there is none.
func (c Change) applyTo(r *roster, made secrets) (after *account, err error) {
	switch before := r.accounts[c.User]; {
	case c.Op == Add && before != nil:
		return nil, invalid("user %s exists already", c.User)
	case c.Op == Add:
		after, err = c.edit(account{Admin: len(r.accounts) == 0}, made)
	case before == nil:
		return nil, invalid("there is no user %s", c.User)
	case c.Op == Update:
		after, err = c.edit(*before, made)
	}
	if err != nil || after.canAdminister() {
		return after, err
	}
	for name, other := range r.accounts {
		if name != c.User && other.canAdminister() {
			return after, nil
		}
	}
	return nil, invalid("that would leave no admin with a password or a token")
}

func (c Change) edit(a account, made secrets) (*account, error) {
	if made.password != nil {
		a.Password = made.password
	}
	if c.Groups != nil {
		a.Groups = slices.Compact(slices.Sorted(slices.Values(*c.Groups)))
	}
	if c.Admin != nil {
		a.Admin = *c.Admin
	}
	a.Tokens = maps.Collect(maps.All(a.Tokens))
	if c.RemoveToken != "" && a.Tokens[c.RemoveToken] == nil {
		// The name is not repeated, since it may be the token itself.
		return nil, invalid("user %s has no token of that name", c.User)
	}
	delete(a.Tokens, c.RemoveToken)
	if c.AddToken != "" {
		if a.Tokens[c.AddToken] != nil {
			return nil, invalid("user %s has a token named %s already", c.User, c.AddToken)
		}
		hash := sha256.Sum256([]byte(made.token))
		a.Tokens[c.AddToken] = hash[:]
	}
	return &a, nil
}

func (a *account) canAdminister() bool {
	return a != nil && a.Admin && (a.Password != nil || len(a.Tokens) > 0)
}
