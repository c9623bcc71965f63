package opentsdb

import (
	"cmp"
	"context"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

func (a *API) assign(ctx context.Context, rc *fasthttp.RequestCtx) error {
	if rc.IsGet() {
		return notAllowed(rc, "A GET changes nothing: send the same request by POST", fasthttp.MethodPost)
	}
	var d decoder
	wanted := map[tsdb.NameKind][]string{}
	err := d.parameters(rc, func(f field) {
		if kind, err := parseKind(f.name); err == nil {
			wanted[kind] = append(wanted[kind], d.names(f)...)
		}
	})
	if err != nil {
		return err
	}
	if len(wanted) == 0 {
		return eval.Invalidf("Missing values to assign UIDs: give metric, tagk or tagv")
	}
	answer := object{}
	for kind, names := range wanted {
		assigned, refused, err := a.assignKind(ctx, kind, names)
		if err != nil {
			return err
		}
		if answer[string(kind)] = assigned; len(refused) > 0 {
			answer[string(kind)+"_errors"] = refused
			rc.SetStatusCode(fasthttp.StatusBadRequest)
		}
	}
	sendJSON(rc, answer)
	return nil
}

// assignKind returns the UIDs of the new names, and why each other name is not new.
func (a *API) assignKind(ctx context.Context, kind tsdb.NameKind, names []string) (assigned, refused map[string]string, err error) {
	assigned, refused = map[string]string{}, map[string]string{}
	var valid []string
	known := map[string]bool{}
	for _, name := range names {
		if err := tsdb.CheckName(kind, name); err != nil {
			refused[name] = "Invalid name: " + err.Error()
			continue
		}
		if known[name], err = eval.IsKnown(ctx, a.db, kind, name); err != nil {
			return nil, nil, err
		}
		valid = append(valid, name)
	}
	uids, err := a.db.AssignUIDs(ctx, kind, valid...)
	for i, uid := range uids {
		if name := valid[i]; known[name] {
			refused[name] = "Name already exists with UID: " + uid.String()
		} else {
			assigned[name] = uid.String()
		}
	}
	return assigned, refused, err
}

type shownNameMeta struct {
	UID         string `json:"uid"`
	Type        string `json:"type"`
	Name        string `json:"name"`
	Created     int64  `json:"created"`
	DisplayName string `json:"displayName"`
	shownText
}

// describeName returns what is stored about a name that has a UID, or else blanks.
func (a *API) describeName(ctx context.Context, kind tsdb.NameKind, name string) (shownNameMeta, error) {
	m := tsdb.NameMeta{Kind: kind, Name: name}
	_, loadErr := a.db.LoadNote(ctx, &m)
	uid, findErr := a.db.FindUID(kind, name)
	return shownNameMeta{
		uid.String(), strings.ToUpper(string(kind)), name, eval.Seconds(m.Created), m.DisplayName, shownText(m.Text),
	}, cmp.Or(loadErr, findErr, allowance.Of(ctx).Spend(describedBytes+shownBytes(name)))
}

func (a *API) uidMeta(ctx context.Context, rc *fasthttp.RequestCtx) error {
	var d decoder
	var uidText, kindName string
	m := &tsdb.NameMeta{Created: a.opts.Now().UnixMilli()}
	e := &edit{note: m}
	err := d.parameters(rc, func(f field) {
		switch f.name {
		case "uid":
			uidText = d.text(f)
		case "type":
			kindName = d.text(f)
		case "displayName":
			change(e, &m.DisplayName, d.text(f))
		default:
			d.editText(e, &m.Text, f)
		}
	})
	if err != nil {
		return err
	}
	if m.Kind, err = parseKind(kindName); err != nil {
		return err
	}
	uid, ok := tsdb.ParseUID(uidText)
	if !ok {
		return eval.Invalidf("Missing or invalid uid %.100q: expected hex digits, such as 00002A", uidText)
	}
	if m.Name, err = a.db.NameOf(m.Kind, uid); m.Name == "" {
		return cmp.Or(err, notFoundf("Could not find the requested UID: %s %s", m.Kind, uid))
	}
	show := func(ctx context.Context) error {
		shown, err := a.describeName(ctx, m.Kind, m.Name)
		if err == nil {
			sendJSON(rc, shown)
		}
		return err
	}
	if rc.IsGet() {
		return show(ctx)
	}
	return a.serveEdit(ctx, rc, e, show)
}
