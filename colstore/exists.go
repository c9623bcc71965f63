package colstore

import "github.com/halitedb/halite/colstore/storage"

// Exists reports whether files hold a store, sound or not. Where they do not, Open
// would make one.
func Exists(files storage.Storage) (bool, error) {
	found, err := listFiles(files)
	return found.last(manifestSuffix) > 0 || found.hasData(), err
}
