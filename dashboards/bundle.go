// Package dashboards is Halite's web UI: the pages, which are built from the TypeScript
// in src and embedded, and the dashboards that users save.
//
// Invariants:
//   - A page loads nothing but the server's own files, and no other page can frame it.
//   - A save or a change that starts from an outdated dashboard overwrites nothing.
//   - Nothing is stored until the first dashboard is saved.
package dashboards

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"mime"
	"path"
	"strings"
	"sync"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

//go:embed dist
var bundle embed.FS

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src data:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

var get = []string{fasthttp.MethodGet, fasthttp.MethodHead}

// PageRoutes serve the UI's files. They are open to all, since they hold no data, and the page has the form to sign in with.
func PageRoutes() (routes []httpkit.Route) {
	files, _ := bundle.ReadDir("dist") // it is embedded
	for _, file := range files {
		routes = append(routes, httpkit.Route{
			Methods: get, Path: "/" + strings.TrimSuffix(file.Name(), "index.html"), Access: httpkit.Open, Handler: serveFile(file.Name()),
		})
	}
	return routes
}

// serveFile compresses the file on first use, so that the server starts no slower for it.
func serveFile(name string) httpkit.Handler {
	var plain, gzipped []byte
	var tag string // weak, since it stands for both
	prepare := sync.OnceFunc(func() {
		plain, _ = bundle.ReadFile("dist/" + name)
		gzipped, tag = fasthttp.AppendGzipBytes(nil, plain), fmt.Sprintf(`W/"%x"`, sha256.Sum256(plain))
	})
	return func(rc *fasthttp.RequestCtx) {
		prepare()
		header := &rc.Response.Header
		header.Set(fasthttp.HeaderContentSecurityPolicy, contentSecurityPolicy)
		header.Set(fasthttp.HeaderXFrameOptions, "DENY")
		header.Set(fasthttp.HeaderETag, tag)
		header.Set(fasthttp.HeaderCacheControl, "no-cache") // names stay the same from one release to the next
		header.Set(fasthttp.HeaderVary, fasthttp.HeaderAcceptEncoding)
		header.SetContentType(mime.TypeByExtension(path.Ext(name)))
		switch {
		case bytes.Contains(rc.Request.Header.Peek(fasthttp.HeaderIfNoneMatch), []byte(tag)):
			rc.SetStatusCode(fasthttp.StatusNotModified)
		case rc.Request.Header.HasAcceptEncoding("gzip"):
			header.SetContentEncoding("gzip")
			rc.Response.SetBodyRaw(gzipped)
		default:
			rc.Response.SetBodyRaw(plain)
		}
	}
}
