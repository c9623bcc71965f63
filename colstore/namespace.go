package colstore

import (
	"regexp"
	"slices"
	"strings"
)

// DefaultNamespace holds the tables whose names have no namespace.
const DefaultNamespace = "default"

// builtInNamespaces always exist. As in HBase, the second is kept for the system.
var builtInNamespaces = []string{DefaultNamespace, "hbase"}

var namespaceName = regexp.MustCompile(`^\w+$`)

// canonicalName drops the default namespace. A name with a second colon stays as
// it is: invalid, rather than an alias of another.
func canonicalName(table string) string {
	if bare := strings.TrimPrefix(table, DefaultNamespace+":"); !strings.Contains(bare, ":") {
		return bare
	}
	return table
}

// NamespaceOf returns the namespace in a table's name.
func NamespaceOf(table string) string {
	if namespace, _, qualified := strings.Cut(table, ":"); qualified {
		return namespace
	}
	return DefaultNamespace
}

func (l *layout) hasNamespace(name string) bool {
	return slices.Contains(builtInNamespaces, name) || slices.Contains(l.namespaces, name)
}

// Namespaces returns the names of all namespaces, sorted.
func (s *Store) Namespaces() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(slices.Values(slices.Concat(builtInNamespaces, s.layout.namespaces)))
}

// CreateNamespace makes a namespace.
func (s *Store) CreateNamespace(name string) error {
	if len(name) > maxNameSize || !namespaceName.MatchString(name) {
		return invalid("namespace name %q: use up to %d letters, digits and '_'", name, maxNameSize)
	}
	return s.administer(func(next *layout) error {
		if next.hasNamespace(name) {
			return about(name, ErrNamespaceExists)
		}
		next.namespaces = slices.Sorted(slices.Values(append(slices.Clip(next.namespaces), name)))
		return nil
	})
}

// DropNamespace removes a namespace that has no tables.
func (s *Store) DropNamespace(name string) error {
	return s.administer(func(next *layout) error {
		switch {
		case slices.Contains(builtInNamespaces, name):
			return invalid("namespace %s is built in", name)
		case !next.hasNamespace(name):
			return about(name, ErrNoNamespace)
		}
		for _, table := range next.sortedTables() {
			if NamespaceOf(table.name) == name {
				return invalid("namespace %s still has the table %s", name, table.name)
			}
		}
		next.namespaces = slices.DeleteFunc(slices.Clone(next.namespaces), func(other string) bool { return other == name })
		return nil
	})
}
