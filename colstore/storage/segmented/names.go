package segmented

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/halitedb/halite/colstore/storage"
)

const (
	logSuffix = ".log"
	// markerSuffix sorts after the numbers, so a paged listing that shows a seal also
	// shows its marker.
	markerSuffix = ".sealed"
	numberDigits = 10
)

func checkLogName(name string) error {
	if !strings.HasSuffix(name, logSuffix) {
		return fmt.Errorf("the name of log %s does not end in %s", name, logSuffix)
	}
	return nil
}

func segmentName(log string, number uint64) string {
	return fmt.Sprintf("%s.%0*d", log, numberDigits, number)
}

// logParts is what a listing shows of one log.
type logParts struct {
	numbers []uint64 // ascending
	marked  bool
	whole   bool // an ordinary file has the name, as after a change of keys
}

// hasSegments discounts the one number that may be a seal. If that is instead
// segment 0, about to be sealed, it is empty.
func (p logParts) hasSegments() bool {
	return len(p.numbers) > 1 || len(p.numbers) == 1 && !p.marked
}

// groupParts splits a sorted listing into ordinary files and logs.
func groupParts(stored []string) (files []string, logs map[string]logParts) {
	logs = map[string]logParts{}
	for _, name := range stored {
		dot := max(strings.LastIndexByte(name, '.'), 0)
		log, suffix := name[:dot], name[dot:]
		if !strings.HasSuffix(log, logSuffix) {
			files = append(files, name)
			continue
		}
		parts := logs[log]
		if number, err := strconv.ParseUint(suffix[1:], 10, 64); err == nil && len(suffix[1:]) == numberDigits {
			parts.numbers = append(parts.numbers, number)
		} else if suffix == markerSuffix {
			parts.marked = true
		} else {
			files = append(files, name)
		}
		logs[log] = parts
	}
	return files, logs
}

func (s *Storage) findParts(log string) (logParts, error) {
	stored, err := storage.ListPrefix(s.inner, log)
	files, logs := groupParts(stored)
	parts := logs[log]
	parts.whole = slices.Contains(files, log)
	return parts, err
}
