package opentsdb

import (
	"context"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// edit is what a request says about one note.
type edit struct {
	note tsdb.Note // has its identity alone until it is stored
	// changes set the other fields that the request gave.
	changes []func()
}

// change notes that dst is to become to.
func change[T any](e *edit, dst *T, to T) {
	e.changes = append(e.changes, func() { *dst = to })
}

// editText reads f if it is one of the fields that every note has.
func (d *decoder) editText(e *edit, text *tsdb.Text, f field) {
	switch f.name {
	case "description":
		change(e, &text.Description, d.text(f))
	case "notes":
		change(e, &text.Notes, d.text(f))
	case "custom":
		change(e, &text.Custom, d.pairs(f))
	}
}

// shownText is tsdb.Text as an answer has it.
type shownText struct {
	Description string            `json:"description"`
	Notes       string            `json:"notes"`
	Custom      map[string]string `json:"custom"`
}

// apply makes the edit's note what is to be stored. A POST
// changes the fields that it gives, and a PUT also clears the others. It reports
// whether there is anything to store. It is called within EditNotes.
func (a *API) apply(ctx context.Context, e *edit, replace bool) (changed bool, err error) {
	clearContent(e.note) // of an attempt before
	found, err := a.db.LoadNote(ctx, e.note)
	if err != nil || len(e.changes) == 0 && (!found || !replace) {
		return false, err
	}
	if replace {
		clearContent(e.note)
	}
	for _, change := range e.changes {
		change()
	}
	return true, nil
}

// clearContent leaves a note its identity and time of creation.
func clearContent(note tsdb.Note) {
	switch n := note.(type) {
	case *tsdb.Annotation:
		*n = tsdb.Annotation{Series: n.Series, Start: n.Start}
	case *tsdb.NameMeta:
		*n = tsdb.NameMeta{Kind: n.Kind, Name: n.Name, Created: n.Created}
	case *tsdb.SeriesMeta:
		*n = tsdb.SeriesMeta{Series: n.Series, Created: n.Created}
	}
}

// serveEdit answers a POST, PUT or DELETE of one note. show describes the stored note.
func (a *API) serveEdit(ctx context.Context, rc *fasthttp.RequestCtx, e *edit, show func(context.Context) error) error {
	if rc.IsDelete() {
		rc.SetStatusCode(fasthttp.StatusNoContent)
		return a.db.DeleteNotes(ctx, e.note)
	}
	var changed bool
	err := a.db.EditNotes(ctx, func() (_ []tsdb.Note, err error) {
		if changed, err = a.apply(ctx, e, rc.IsPut()); !changed {
			return nil, err
		}
		return []tsdb.Note{e.note}, nil
	})
	if err != nil {
		return err
	}
	if !changed {
		rc.SetStatusCode(fasthttp.StatusNotModified)
		return nil
	}
	return showEdited(ctx, rc, show)
}

// showEdited answers an edit that was stored. A note holds more than was sent, such as
// the name of a UID, so a caller who may not read gets 204.
func showEdited(ctx context.Context, rc *fasthttp.RequestCtx, show func(context.Context) error) error {
	if httpkit.Permit(rc, httpkit.Read) == nil {
		return show(allowance.With(ctx, nil)) // it is too late to refuse, and the notes are paid for
	}
	rc.SetStatusCode(fasthttp.StatusNoContent)
	return nil
}
