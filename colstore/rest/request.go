package rest

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"
)

// request is one call of the gateway.
type request struct {
	rc *fasthttp.RequestCtx
	address
	ctx     context.Context
	release func() // ends ctx
	// badParameter is the error of a malformed query parameter that has been read.
	badParameter error
}

// detach lets ctx outlive the handler, until the caller releases it.
func (r *request) detach() (release func()) {
	release, r.release = r.release, func() {}
	return release
}

// host is the server's address as the client knows it.
func (r *request) host() string {
	if host := r.rc.Host(); len(host) > 0 {
		return string(host)
	}
	return r.rc.LocalAddr().String()
}

func (r *request) checkParameters(known []string) error {
	for name := range r.rc.QueryArgs().All() {
		switch {
		case slices.Contains(known, string(name)):
		case len(known) == 0:
			return malformed("unknown parameter %.40q: this request takes none", name)
		default:
			return malformed("unknown parameter %.40q: this request takes %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// parameter returns a copy, since a streamed answer outlives the request.
func (r *request) parameter(name string) []byte { return bytes.Clone(r.rc.QueryArgs().Peek(name)) }

func (r *request) number(name string, least, fallback int64) int64 {
	text := r.rc.QueryArgs().Peek(name)
	if len(text) == 0 {
		return fallback
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || n < least {
		r.badParameter = malformed("%s is %.40q: use a whole number from %d up", name, text, least)
	}
	return n
}

// count reads a positive number.
func (r *request) count(name string, fallback int) int {
	return int(min(r.number(name, 1, int64(fallback)), math.MaxInt))
}

func (r *request) flag(name string, fallback bool) bool {
	if !r.rc.QueryArgs().Has(name) {
		return fallback
	}
	text := r.rc.QueryArgs().Peek(name)
	on, err := strconv.ParseBool(string(text))
	if err != nil {
		r.badParameter = malformed("%s is %.40q: use true or false", name, text)
	}
	return on
}
