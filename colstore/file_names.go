package colstore

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/halitedb/halite/colstore/storage"
)

// The names of a store's files are a number and one of these.
const (
	logSuffix      = ".log"
	manifestSuffix = ".manifest"
	cellsSuffix    = ".cells"
	tracksSuffix   = ".tracks"
)

func fileName(number uint64, suffix string) string { return fmt.Sprintf("%08d%s", number, suffix) }

func logName(number uint64) string { return fileName(number, logSuffix) }

func storeFileName(number uint64, packed bool) string {
	if packed {
		return fileName(number, tracksSuffix)
	}
	return fileName(number, cellsSuffix)
}

// fileNumbers lists a store's files by suffix, in ascending order.
type fileNumbers map[string][]uint64

func listFiles(s storage.Storage) (fileNumbers, error) {
	names, err := s.List()
	return numberFiles(names), err
}

func numberFiles(names []string) fileNumbers {
	found := fileNumbers{}
	for _, name := range names {
		suffix := path.Ext(name)
		if number, err := strconv.ParseUint(strings.TrimSuffix(name, suffix), 10, 64); err == nil && name == fileName(number, suffix) {
			found[suffix] = append(found[suffix], number)
		}
	}
	for _, numbers := range found {
		slices.Sort(numbers)
	}
	return found
}

func (f fileNumbers) last(suffix string) uint64 {
	if numbers := f[suffix]; len(numbers) > 0 {
		return numbers[len(numbers)-1]
	}
	return 0
}

// ofRun returns just the logs of one run.
func (f fileNumbers) ofRun(id uint64) fileNumbers {
	return fileNumbers{logSuffix: slices.DeleteFunc(slices.Clone(f[logSuffix]), func(n uint64) bool { return runOf(n) != id })}
}

// storeFiles returns the names of the files of cells and of tracks, by number.
func (f fileNumbers) storeFiles() map[uint64]string {
	names := map[uint64]string{}
	for _, suffix := range []string{cellsSuffix, tracksSuffix} {
		for _, number := range f[suffix] {
			names[number] = fileName(number, suffix)
		}
	}
	return names
}

func (f fileNumbers) hasData() bool {
	return len(f[logSuffix])+len(f[cellsSuffix])+len(f[tracksSuffix]) > 0
}
