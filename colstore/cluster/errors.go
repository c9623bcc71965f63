package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
)

// Failures of a call. Both are also colstore.ErrUnavailable.
var (
	// ErrUnreachable means that the call was surely not carried out.
	ErrUnreachable = fmt.Errorf("%w: a node cannot be reached", colstore.ErrUnavailable)
	// ErrInterrupted means that the call may or may not have been carried out.
	ErrInterrupted = fmt.Errorf("%w: a node did not answer", colstore.ErrUnavailable)
)

// errEarly is the refusal of a node that is still starting.
var errEarly = fmt.Errorf("%w: it has not started", ErrUnreachable)

// failedCall words the failure of a call to a run. The cause is only quoted, since an
// io.EOF or a timeout of the connection must not pass for the answer's or the caller's.
func failedCall(ctx context.Context, kind error, to colstore.Run, cause error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return fmt.Errorf("%w: %s: %s", kind, Address(to), cause.Error())
}

// carriedErrors keep their identity between nodes. ErrUnreachable is not among them: that
// a handler's own call was not carried out does not say that the handler did nothing.
var carriedErrors = []error{
	colstore.ErrInvalid, colstore.ErrTooLarge, colstore.ErrOverloaded, colstore.ErrClosed, colstore.ErrNotOwner, colstore.ErrUnavailable,
	colstore.ErrNoTable, colstore.ErrNoFamily, colstore.ErrTableExists, colstore.ErrDisabled, colstore.ErrNotDisabled,
	colstore.ErrReadOnly, colstore.ErrNoNamespace, colstore.ErrNamespaceExists, colstore.ErrNoSnapshot,
	colstore.ErrSnapshotExists, colstore.ErrInDoubt, context.Canceled, context.DeadlineExceeded, fs.ErrNotExist,
}

// CarryErrors makes errors.Is know sentinels in the errors of other nodes, as it does those of
// colstore and context. Both nodes must name them, and their texts must differ.
func (n *Node) CarryErrors(sentinels ...error) {
	for _, sentinel := range sentinels {
		n.sentinels.Store(sentinel.Error(), sentinel)
	}
}

// handlerError is a handler's error as it crosses the wire.
type handlerError struct {
	Message string `json:"message"`
	// Sentinels are the texts of those that it wraps.
	Sentinels []string `json:"sentinels,omitempty"`
	Damage    *damage  `json:"damage,omitempty"`

	causes []error
}

// damage is a storage.CorruptionError.
type damage struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Cause  string `json:"cause"`
}

func (e *handlerError) Error() string   { return e.Message }
func (e *handlerError) Unwrap() []error { return e.causes }

func (n *Node) encodeError(err error) []byte {
	e := handlerError{Message: err.Error()}
	for text, sentinel := range n.sentinels.Range {
		if errors.Is(err, sentinel.(error)) {
			e.Sentinels = append(e.Sentinels, text.(string))
		}
	}
	if c, ok := errors.AsType[*storage.CorruptionError](err); ok {
		e.Damage = &damage{c.File, c.Offset, fmt.Sprint(c.Cause)}
	}
	body, _ := json.Marshal(e) // strings and numbers cannot fail
	return body
}

// decodeError never returns nil.
func (n *Node) decodeError(body []byte) error {
	e := new(handlerError)
	if json.Unmarshal(body, e) != nil {
		return errMalformed
	}
	for _, text := range e.Sentinels {
		if sentinel, ok := n.sentinels.Load(text); ok {
			e.causes = append(e.causes, sentinel.(error))
		}
	}
	if d := e.Damage; d != nil {
		e.causes = append(e.causes, &storage.CorruptionError{File: d.File, Offset: d.Offset, Cause: errors.New(d.Cause)})
	}
	return e
}

// outcome returns the error, if any, of a call that ended with a frame.
func (n *Node) outcome(from colstore.Run, kind frameKind, body []byte) error {
	switch kind {
	case frameReply:
		return nil
	case frameFailure:
		return n.decodeError(body)
	case frameRefusal:
		return fmt.Errorf("%w: %s: %s", ErrUnreachable, Address(from), body)
	case frameEarly:
		return fmt.Errorf("%w: %s", errEarly, Address(from))
	}
	return fmt.Errorf("%w: %s: %w", ErrInterrupted, Address(from), errMalformed)
}
