package access

import (
	"fmt"
	"strings"

	"github.com/halitedb/halite/colstore"
)

// Scope is what a grant is about: everything, a namespace, a table or a family. Each
// name lies in the one before it, and those below the scope's own level are empty.
type Scope struct {
	Namespace string `json:"namespace,omitempty"`
	// Table is without its namespace.
	Table  string `json:"table,omitempty"`
	Family string `json:"family,omitempty"`
}

// Global is the scope that holds all others.
func Global() Scope { return Scope{} }

// Namespace is the scope of a namespace.
func Namespace(name string) Scope { return Scope{Namespace: name} }

// Table is the scope of a table, named with or without its namespace.
func Table(name string) Scope { return Family(name, "") }

// Family is the scope of a table's family or, if that is empty, of the table.
func Family(table, family string) Scope {
	if namespace, bare, qualified := strings.Cut(table, ":"); qualified {
		return Scope{namespace, bare, family}
	}
	return Scope{colstore.DefaultNamespace, table, family}
}

// TableName returns the table's name as the store gives it.
func (s Scope) TableName() string {
	if s.Namespace == colstore.DefaultNamespace && !strings.Contains(s.Table, ":") {
		return s.Table
	}
	return s.Namespace + ":" + s.Table
}

// Contains reports whether other is s or lies below it.
func (s Scope) Contains(other Scope) bool {
	return s == other || s == other.table() || s == Namespace(other.Namespace) || s == Global()
}

func (s Scope) table() Scope { return Scope{Namespace: s.Namespace, Table: s.Table} }

func (s Scope) String() string {
	switch {
	case s.Family != "":
		return fmt.Sprintf("family %s of table %s", s.Family, s.TableName())
	case s.Table != "":
		return "table " + s.TableName()
	case s.Namespace != "":
		return "namespace " + s.Namespace
	}
	return "the whole server"
}

// key is the scope as it is stored. No name of a namespace, table or family has a colon.
func (s Scope) key() []byte { return []byte(s.Namespace + ":" + s.Table + ":" + s.Family) }

func parseScopeKey(key []byte) (Scope, error) {
	names := strings.Split(string(key), ":")
	if len(names) != 3 || names[0] == "" && names[1] != "" || names[1] == "" && names[2] != "" {
		return Scope{}, invalid("%q is not a namespace, table and family", key)
	}
	return Scope{names[0], names[1], names[2]}, nil
}
