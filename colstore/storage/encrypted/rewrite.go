package encrypted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/storage"
)

// A Storage cannot replace a file. So its next form is committed as a draft, which
// then takes its place in steps that can be repeated.
const draftSuffix = ".rewritten"

// convertingMarker is there for as long as plain and encrypted files may be mixed.
const convertingMarker = "CONVERTING"

// Goal is what [Rewrite] is to make of a storage.
type Goal int

// The goals.
const (
	// Rotate puts an encrypted storage under the newest key.
	Rotate Goal = iota
	// Encrypt is Rotate, but also takes a plain storage.
	Encrypt
	// Decrypt makes a storage plain.
	Decrypt
)

// Rewrite brings each file of a store that is not open, or of a backup, to the
// goal, and returns how many that changed. It needs room for one more copy of the
// largest file. After a failure or crash, call it again; Open refuses until then,
// unless the files can be used as they are.
func Rewrite(ctx context.Context, s storage.Storage, keys *Keys, goal Goal) (changed int, err error) {
	survey, err := TakeSurvey(s)
	if err != nil {
		return 0, err
	}
	r := rewriter{ctx, s, keys, goal, errors.Is(survey.Unfinished, ErrConverting)}
	if err := r.admit(survey); err != nil {
		return 0, err
	}
	if survey, err = r.finishDrafts(survey); err != nil {
		return 0, err
	}
	if converts := (goal == Decrypt) == survey.isEncrypted(); converts && !r.marked {
		if err := r.checkUnmixed(survey); err != nil {
			return 0, err
		}
		if err := storage.WriteFile(s, convertingMarker, nil); err != nil {
			return 0, err
		}
		r.marked = true
	}
	for _, f := range slices.DeleteFunc(survey.Files, r.isDone) {
		if err := r.rewrite(f); err != nil {
			return changed, fmt.Errorf("rewrite %s: %w", f.Name, err)
		}
		changed++
	}
	if r.marked {
		err = s.Delete(convertingMarker)
	}
	return changed, err
}

type rewriter struct {
	ctx    context.Context
	stored storage.Storage
	keys   *Keys
	goal   Goal
	marked bool // only then are plain files believed
}

func (r *rewriter) admit(survey *Survey) error {
	switch {
	case len(survey.Files) == 0:
		return errors.New("there is no store here")
	case r.goal == Rotate && r.marked:
		return ErrConverting
	case r.goal == Rotate && !survey.isEncrypted():
		return ErrNotEncrypted
	}
	return survey.checkKeys(r.keys)
}

// checkUnmixed finds a plain file among encrypted ones, before the marker would
// make it look as if it had been decrypted.
func (r *rewriter) checkUnmixed(survey *Survey) error {
	for _, f := range survey.Files {
		if f.State != Sealed && survey.isEncrypted() {
			if err := r.copy(io.Discard, Wrap(r.stored, r.keys), f.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rewriter) finishDrafts(survey *Survey) (*Survey, error) {
	if survey.Unfinished == nil {
		return survey, nil
	}
	for _, f := range survey.Files {
		if name, isDraft := strings.CutSuffix(f.Name, draftSuffix); isDraft {
			if err := r.promoteDraft(name); err != nil {
				return nil, err
			}
		}
	}
	return TakeSurvey(r.stored)
}

func (r *rewriter) isDone(f FileInfo) bool {
	if r.goal == Decrypt {
		return f.State == Plain
	}
	return f.State == Sealed && f.Key == r.keys.newest().id
}

// rewrite turns a log into a whole file, since no log is appended to again.
func (r *rewriter) rewrite(f FileInfo) error {
	from := r.stored
	if f.State != Plain || !r.marked {
		from = Wrap(r.stored, r.keys)
	}
	w, err := r.stored.Create(f.Name + draftSuffix)
	if err != nil {
		return err
	}
	if r.goal != Decrypt {
		w = newWriter(w, r.keys.newest(), f.Name)
	}
	if err := r.fill(w, from, f.Name); err != nil {
		return err
	}
	return r.promoteDraft(f.Name)
}

func (r *rewriter) promoteDraft(name string) error {
	if err := r.stored.Delete(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	w, err := r.stored.Create(name)
	if err != nil {
		return err
	}
	if err := r.fill(w, r.stored, name+draftSuffix); err != nil {
		return err
	}
	return r.stored.Delete(name + draftSuffix)
}

func (r *rewriter) fill(w storage.Writer, from storage.Storage, name string) error {
	defer w.Abort()
	if err := r.copy(w, from, name); err != nil {
		return err
	}
	return w.Commit()
}

func (r *rewriter) copy(w io.Writer, from storage.Storage, name string) error {
	file, err := from.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	buf := make([]byte, min(maxRead, file.Size()))
	for at := int64(0); at < file.Size(); at += maxRead {
		part := buf[:min(maxRead, file.Size()-at)]
		if err := errors.Join(context.Cause(r.ctx), readFull(file, name, part, at)); err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
