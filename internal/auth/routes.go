package auth

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/httpkit"
)

// Path answers a GET with each user's [Summary], and the POST of a [Change] with its [Outcome].
const Path = "/api/admin/users"

const maxChangeSize = 64 << 10

// Routes returns the endpoints that manage users. Each change is logged.
func (u *Users) Routes(logger *slog.Logger) []httpkit.Route {
	return []httpkit.Route{
		{Methods: []string{fasthttp.MethodGet}, Path: Path, Access: httpkit.Operate, Handler: func(rc *fasthttp.RequestCtx) { respond(rc, u.List()) }},
		{Methods: []string{fasthttp.MethodPost}, Path: Path, Access: httpkit.Operate, Handler: func(rc *fasthttp.RequestCtx) { u.serveChange(rc, logger) }},
	}
}

func (u *Users) serveChange(rc *fasthttp.RequestCtx, logger *slog.Logger) {
	var c Change
	body, err := httpkit.Body(rc, nil, maxChangeSize)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&c)
	}
	if err != nil {
		httpkit.RefuseInText(rc, fasthttp.StatusBadRequest, "cannot read the change: "+err.Error())
		return
	}
	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	var by string // asked first, since the change may end the caller's own credential
	if who := access.From(ctx); who != nil {
		by = who.Name
	}
	outcome, err := u.Apply(ctx, c)
	if _, refused := errors.AsType[*invalidError](err); refused {
		httpkit.RefuseInText(rc, fasthttp.StatusBadRequest, err.Error())
	} else if errors.Is(err, colstore.ErrUnavailable) || errors.Is(err, colstore.ErrInDoubt) {
		httpkit.RefuseInText(rc, fasthttp.StatusServiceUnavailable, err.Error())
	} else if err != nil {
		httpkit.RefuseInText(rc, fasthttp.StatusInternalServerError, err.Error())
	} else {
		logger.Info("user changed", "op", c.Op, "user", c.User, "by", by)
		respond(rc, outcome)
	}
}

func respond(rc *fasthttp.RequestCtx, value any) {
	rc.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	httpkit.RespondJSON(rc, 0, value)
}
