package storage

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// Bulk is a Storage that has cheaper ways to do what the functions of the same
// names do with any.
type Bulk interface {
	Storage
	ReadFile(name string) ([]byte, error)
	ListPrefix(prefix string) ([]string, error)
	DeleteAll(names []string) error
}

// ListPrefix returns the names that start with prefix, sorted.
func ListPrefix(s Storage, prefix string) ([]string, error) {
	if bulk, ok := s.(Bulk); ok {
		return bulk.ListPrefix(prefix)
	}
	names, err := s.List()
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), err
}

// DeleteAll removes those of the files that exist, in any order.
func DeleteAll(s Storage, names []string) error {
	if bulk, ok := s.(Bulk); ok {
		return bulk.DeleteAll(names)
	}
	for _, name := range names {
		if err := s.Delete(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
