package auth

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/tsdb"
)

// TableName is where users are stored, as docs/formats/users.md describes. The table
// is made with the first user.
const TableName = "hbase:users"

const (
	// All accounts share a row, so that one check covers a rule about several of them.
	accountsRow    = "users"
	accountFamily  = "account"  // qualifier: the user's name
	revisionFamily = "revision" // one column, which every change replaces

	formatKey, formatVersion = "format", "1"
)

// metricsScope is where rights on metrics are granted.
var metricsScope = access.Table(tsdb.TableName)

// account is a user as it is stored. It never changes once it is in a roster.
type account struct {
	Groups   []string          `json:"groups,omitempty"`
	Admin    bool              `json:"admin,omitempty"`
	Password *passwordHash     `json:"password,omitempty"`
	Tokens   map[string][]byte `json:"tokens,omitempty"` // the SHA-256 of each, by name

	principal *access.Principal
}

// roster is all accounts at one moment.
type roster struct {
	revision []byte // nil before the first change
	accounts map[string]*account
	tokens   map[[sha256.Size]byte]*account
}

// Users is the accounts in force. It is safe for concurrent use, and answers from
// memory without a lock. Its methods do not ask who is calling.
type Users struct {
	tables     service.Service
	policy     *access.Policy
	iterations int // of new password hashes
	roster     atomic.Pointer[roster]
}

// OpenUsers reads the accounts that are stored in tables, which must be unguarded.
// Their rights are kept in policy, which also keeps them up to date. It writes nothing.
func OpenUsers(ctx context.Context, tables service.Service, policy *access.Policy) (*Users, error) {
	u := &Users{tables: tables, policy: policy, iterations: passwordIterations}
	u.roster.Store(&roster{})
	if err := policy.Include(ctx, u.reload); err != nil {
		return nil, err
	}
	return u, nil
}

func (u *Users) reload(ctx context.Context) error {
	r := &roster{accounts: map[string]*account{}, tokens: map[[sha256.Size]byte]*account{}}
	if err := u.read(ctx, r); err != nil && !errors.Is(err, colstore.ErrNoTable) {
		return fmt.Errorf("reading the users in %s: %w", TableName, err)
	}
	u.roster.Store(r)
	return nil
}

func (u *Users) read(ctx context.Context, into *roster) error {
	description, err := u.tables.Outline(ctx, TableName)
	if err != nil {
		return err
	}
	if version := description.Schema.Metadata[formatKey]; version != formatVersion {
		return fmt.Errorf("their format is %q, and this program reads format %s", version, formatVersion)
	}
	rows, err := u.tables.Get(ctx, TableName, service.Read{}, []byte(accountsRow))
	if err != nil {
		return err
	}
	for _, cell := range rows[0] {
		if cell.Family == revisionFamily {
			into.revision = cell.Value
		} else if err := into.add(string(cell.Qualifier), cell.Value, u.roster.Load()); err != nil {
			return fmt.Errorf("user %q: %w", cell.Qualifier, err)
		}
	}
	return nil
}

// add decodes an account. A password that is the same as in earlier stays verified.
func (r *roster) add(name string, stored []byte, earlier *roster) error {
	a := new(account)
	if err := json.Unmarshal(stored, a); err != nil {
		return err
	}
	a.principal = &access.Principal{Name: name, Groups: a.Groups, Superuser: a.Admin}
	if old := earlier.accounts[name]; old != nil && old.Password != nil && a.Password != nil && bytes.Equal(old.Password.Key, a.Password.Key) {
		a.Password = old.Password
	}
	for token, hash := range a.Tokens {
		if len(hash) != sha256.Size {
			return fmt.Errorf("the hash of token %q has %d bytes", token, len(hash))
		}
		r.tokens[[sha256.Size]byte(hash)] = a
	}
	r.accounts[name] = a
	return nil
}

// store replaces an account, or removes it if a is nil, unless the table has moved on
// from the roster since. Every cell has the same timestamp, so that the last write
// wins whatever clocks say.
func (u *Users) store(ctx context.Context, since *roster, name string, a *account) (stored bool, _ error) {
	m := colstore.NewMutation([]byte(accountsRow)).PutAt(revisionFamily, nil, 0, []byte(rand.Text()))
	if a == nil {
		m.DeleteColumn(accountFamily, []byte(name))
	} else {
		text, err := json.Marshal(a)
		if err != nil {
			return false, err
		}
		m.PutAt(accountFamily, []byte(name), 0, text)
	}
	unchanged := &colstore.Check{Family: revisionFamily, Is: colstore.Equal, Value: since.revision}
	if since.revision == nil {
		unchanged.Is = colstore.Absent
		err := u.tables.CreateTable(ctx, colstore.TableSchema{
			Name: TableName, Metadata: map[string]string{formatKey: formatVersion},
			Families: []colstore.FamilySchema{{Name: accountFamily}, {Name: revisionFamily}},
		})
		if err != nil && !errors.Is(err, colstore.ErrTableExists) {
			return false, err
		}
	}
	result, err := u.tables.Apply(ctx, TableName, unchanged, m)
	return result.Applied, err
}

// Any reports whether there is a user.
func (u *Users) Any() bool { return len(u.roster.Load().accounts) > 0 }

// Has reports whether there is a user of that name.
func (u *Users) Has(name string) bool { return u.roster.Load().accounts[name] != nil }

// Summary is what may be shown of a user.
type Summary struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
	Admin  bool     `json:"admin"`
	// Metrics are the rights on metrics, by whichever grant.
	Metrics     access.Rights `json:"metrics"`
	HasPassword bool          `json:"hasPassword"`
	Tokens      []string      `json:"tokens,omitempty"` // their names
}

// List returns all users, in order of name.
func (u *Users) List() []Summary {
	accounts, all := u.roster.Load().accounts, []Summary{}
	for _, name := range slices.Sorted(maps.Keys(accounts)) {
		a := accounts[name]
		s := Summary{Name: name, Groups: a.Groups, Admin: a.Admin, HasPassword: a.Password != nil, Tokens: slices.Sorted(maps.Keys(a.Tokens))}
		for _, right := range []access.Rights{access.Read, access.Write, access.Admin} {
			if u.policy.Allows(a.principal, right, metricsScope) {
				s.Metrics |= right
			}
		}
		all = append(all, s)
	}
	return all
}
