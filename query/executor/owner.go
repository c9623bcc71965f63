package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/wire"
)

// Language is what the owners of series must know of a query language.
type Language struct {
	// Name includes the version of the wire form of its recipes and folds.
	Name string
	// Errors are those that keep their identity on the way back, each before any
	// that it wraps.
	Errors []error
	// Perform runs the plan that a task tells of, and returns its Reply.
	Perform func(ctx context.Context, db *tsdb.DB, task *Task) ([]byte, error)
}

// Task is a Part as its owner gets it.
type Task struct {
	Series []tsdb.Series // with labels only if a Reader needs them
	Span   column.Span
	Groups *Groups
	// Recipe has what Recipe.AppendRecipe wrote.
	Recipe *wire.Decoder
}

// Serve makes this node perform the tasks that others send it in some languages.
// Each passes the gate, which must not be the one that admits queries: a query
// holds its place while it waits for tasks, but a task waits for no other.
func Serve(db *tsdb.DB, gate *admission.Gate, languages ...Language) {
	for _, l := range languages {
		db.Handle(l.method(), func(ctx context.Context, share tsdb.Share, request []byte) ([]byte, error) {
			reply, err := l.performAdmitted(ctx, gate, share.DB, request)
			if failure := l.encodeFailure(err); failure != nil {
				return failure, nil
			}
			return reply, err
		})
	}
}

func (l Language) method() string { return "plan/" + l.Name }

// performAdmitted holds a task to the asker's allowance or the gate's, whichever is less.
func (l Language) performAdmitted(ctx context.Context, gate *admission.Gate, db *tsdb.DB, request []byte) (reply []byte, err error) {
	const patience = time.Hour // the asker's deadline comes first
	asker := allowance.Of(ctx)
	var final error
	err = gate.Run(ctx, nil, patience, func(ctx context.Context) error {
		task, err := decodeTask(request)
		if err != nil {
			return err
		}
		if allowance.Of(ctx).Left() < asker.Left() {
			reply, err = l.perform(ctx, db, task)
		} else { // a larger place would not help
			reply, final = l.perform(withCopyOf(ctx, asker), db, task)
		}
		return err
	})
	return reply, cmp.Or(err, final)
}

// withCopyOf lets a task spend what is left of an allowance, and forget it after.
func withCopyOf(ctx context.Context, a *allowance.Allowance) context.Context {
	duplicate := allowance.New(a.Limit())
	_ = duplicate.Spend(int(a.Spent())) // if that is too much, so is the task's first
	return allowance.With(ctx, duplicate)
}

// taskKey marks the context of a task, whose plans run on this node.
type taskKey struct{}

// taskSeriesBytes is what a task is charged for each series: its key, group and marks.
const taskSeriesBytes = 64

func (l Language) perform(ctx context.Context, db *tsdb.DB, task *Task) ([]byte, error) {
	if err := allowance.Of(ctx).Spend(len(task.Series) * taskSeriesBytes); err != nil {
		return nil, err
	}
	reply, err := l.Perform(context.WithValue(ctx, taskKey{}, true), db, task)
	// A kernel may cut its work short when the context ends, without an error.
	return reply, cmp.Or(err, ctx.Err())
}

// decodeTask reads a request up to its recipe.
func decodeTask(request []byte) (*Task, error) {
	d := wire.NewDecoder(request)
	task := &Task{Recipe: d, Span: d.Span(), Series: d.Series()}
	if d.Bool() {
		groups := &Groups{Of: make([]int32, len(task.Series))}
		for i := range groups.Of {
			if groups.Of[i] = int32(d.Int(len(groups.First))); int(groups.Of[i]) == len(groups.First) {
				groups.First = append(groups.First, int32(i))
			}
		}
		task.Groups = groups
	}
	return task, d.Err()
}

// A reply begins with one of these.
const (
	succeeded = iota
	panicked
	firstError // and on, for Language.errors
)

// Reply encodes the outcome of a task's Run, or passes on its error.
func Reply[F interface {
	comparable
	WireFold
}](recipe Recipe, folds []F, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	var none F
	dst := recipe.AppendFindings([]byte{succeeded})
	for i, fold := range folds {
		start := len(dst)
		if dst = wire.AppendBool(dst, fold != none); fold != none {
			dst = fold.AppendTo(dst)
		}
		if size := len(dst) - start; cap(dst)-len(dst) < size && i < len(folds)-1 {
			dst = slices.Grow(dst, len(dst)) // append would copy it all many more times
		}
	}
	return dst, nil
}

func (l Language) errors() []error { return append([]error{admission.ErrBusy}, l.Errors...) }

// encodeFailure returns the reply that tells of err, or nil if err is none of ours.
func (l Language) encodeFailure(err error) []byte {
	if crash, ok := errors.AsType[*PanicError](err); ok {
		return wire.AppendText(wire.AppendText([]byte{panicked}, fmt.Sprint(crash.Value)), crash.Stack)
	}
	if i := slices.IndexFunc(l.errors(), func(kind error) bool { return errors.Is(err, kind) }); i >= 0 {
		return wire.AppendText(wire.AppendInt(nil, firstError+i), err.Error())
	}
	return nil
}

// failureIn undoes encodeFailure. It returns nil for the reply of a task that succeeded.
func (l Language) failureIn(reply []byte) (failure error) {
	d, kinds := wire.NewDecoder(reply), l.errors()
	switch outcome := d.Int(firstError + len(kinds) - 1); outcome {
	case succeeded:
		return d.Err()
	case panicked:
		failure = &PanicError{Value: d.Text(), Stack: d.Bytes()}
	default:
		failure = &ownerError{kinds[outcome-firstError], d.Text()}
	}
	return cmp.Or(d.Finish(), failure)
}

// ownerError is an error of a known kind, in the words of the node that met it.
type ownerError struct {
	kind    error
	message string
}

func (e *ownerError) Error() string { return e.message }
func (e *ownerError) Unwrap() error { return e.kind }
