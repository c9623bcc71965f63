package ingest

import (
	"errors"
	"fmt"
	"runtime/debug"
)

var errPanicked = errors.New("internal error; the server's log has the details")

// Guard calls commit, and turns a panic into a line in the log and an error. It is for
// a door's own goroutines, which are beyond the reach of the server's recovery.
func (r *Refusals) Guard(door string, commit func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			r.logger.Error("panic", "door", door, "value", fmt.Sprint(value), "stack", string(debug.Stack()))
			err = errPanicked
		}
	}()
	return commit()
}
