package opentsdbkit

import (
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// owns reports whether a request is for OpenTSDB's part of the paths.
func owns(rc *fasthttp.RequestCtx) bool {
	path := string(rc.Path()) + "/"
	return strings.HasPrefix(path, "/api/") && !strings.HasPrefix(path, "/api/v1/")
}

// Refuse is an [httpkit.Refuser] that uses the error envelope under /api/,
// except for Prometheus's /api/v1/, and plain text elsewhere.
func Refuse(rc *fasthttp.RequestCtx, status int, message string) {
	if owns(rc) {
		RespondError(rc, status, message, "")
	} else {
		httpkit.RefuseInText(rc, status, message)
	}
}
