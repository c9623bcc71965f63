package auth

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/httpkit"
)

var (
	errNoCredentials = fmt.Errorf("%w: give a user name and password, a bearer token or a client certificate", access.ErrUnauthenticated)
	errWrongToken    = errors.New("the token is wrong, or has been removed")
	errMalformed     = errors.New(`the Authorization header must be "Basic" with the base64 of USER:PASSWORD, or "Bearer" with a token`)
)

// Guard returns a handler that passes to next the requests whose callers have the
// access, and has refuse word the answer to the others. It does not touch the body.
func (g *Gate) Guard(need httpkit.Access, refuse httpkit.Refuser, next httpkit.Handler) httpkit.Handler {
	if need == httpkit.Open {
		return next
	}
	anyone := &Caller{g, nobody}
	return func(rc *fasthttp.RequestCtx) {
		caller, err := anyone, g.checkCurrent()
		if err == nil && !g.isOpen(g.users.roster.Load()) {
			caller, err = g.identify(rc)
		}
		if err == nil {
			err = caller.Permit(need)
		}
		switch {
		case err == nil:
			httpkit.SetCaller(rc, caller)
			next(rc)
		case errors.Is(err, access.ErrDenied):
			refuse(rc, fasthttp.StatusForbidden, err.Error())
		case errors.Is(err, errBusy), errors.Is(err, colstore.ErrUnavailable): // senders keep their samples and try again
			refuse(rc, fasthttp.StatusServiceUnavailable, err.Error())
			rc.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
		default:
			refuse(rc, fasthttp.StatusUnauthorized, err.Error())
			// A page that has a form of its own does not want the browser's dialog.
			if len(rc.Request.Header.Peek(fasthttp.HeaderXRequestedWith)) == 0 {
				rc.Response.Header.Set(fasthttp.HeaderWWWAuthenticate, `Basic realm="Halite", charset="UTF-8"`)
			}
		}
	}
}

// identify goes by the Authorization header or, without one, by the client certificate.
// Trusted ranges do not count here, since a browser or a proxy may lie in one.
func (g *Gate) identify(rc *fasthttp.RequestCtx) (*Caller, error) {
	scheme, credentials, _ := bytes.Cut(rc.Request.Header.Peek(fasthttp.HeaderAuthorization), []byte(" "))
	credentials = bytes.TrimSpace(credentials)
	switch {
	case bytes.EqualFold(scheme, []byte("Bearer")):
		return g.byToken(credentials)
	case bytes.EqualFold(scheme, []byte("Basic")):
		return g.byPassword(rc, credentials)
	case len(scheme) > 0:
		return nil, errMalformed
	}
	user, _ := certifiedUser(rc.Conn())
	switch {
	case user == "":
		return nil, errNoCredentials
	case !g.users.Has(user):
		return nil, noSuchUser(user)
	}
	return &Caller{g, named(user)}, nil
}

// byToken needs no slow hash, since a token is too random to guess.
func (g *Gate) byToken(token []byte) (*Caller, error) {
	hash := sha256.Sum256(token)
	if g.users.roster.Load().tokens[hash] == nil {
		return nil, errWrongToken
	}
	return &Caller{g, func(r *roster) *account { return r.tokens[hash] }}, nil
}

func (g *Gate) byPassword(rc *fasthttp.RequestCtx, encoded []byte) (*Caller, error) {
	decoded, err := base64.StdEncoding.AppendDecode(nil, encoded)
	user, password, found := bytes.Cut(decoded, []byte(":"))
	if err != nil || !found {
		return nil, errMalformed
	}
	hash, from := g.passwords.decoy, addressOf(rc.RemoteAddr())
	known := g.users.roster.Load().accounts[string(user)]
	if known != nil && known.Password != nil {
		hash = known.Password
	}
	if !hash.recognises(password, from) {
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		if err := g.passwords.verify(ctx, hash, password, from); err != nil {
			return nil, err
		}
	}
	return &Caller{g, func(r *roster) *account {
		if a := r.accounts[known.principal.Name]; a != nil && a.Password == hash {
			return a
		}
		return nil
	}}, nil
}
