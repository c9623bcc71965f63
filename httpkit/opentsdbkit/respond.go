// Package opentsdbkit answers HTTP requests in the shapes that all of
// OpenTSDB's endpoints share.
package opentsdbkit

import (
	"bufio"
	"bytes"
	"encoding/json"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// ContentType is that of every answer.
const ContentType = "application/json; charset=UTF-8"

// Respond answers with a value that encoding/json can marshal, as valid UTF-8.
func Respond(rc *fasthttp.RequestCtx, status int, answer any) {
	body, err := json.Marshal(answer)
	rc.SetStatusCode(status)
	httpkit.Respond(rc, ContentType, len(body), func(w *bufio.Writer) error {
		if err == nil {
			_, err = w.Write(bytes.ToValidUTF8(body, []byte("\uFFFD")))
		}
		return err
	})
}

// RespondError answers with OpenTSDB's error envelope. Clients show the
// message, and some match on it; details may be empty.
func RespondError(rc *fasthttp.RequestCtx, status int, message, details string) {
	type problem struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
		Details string `json:"details,omitzero"`
	}
	Respond(rc, status, map[string]problem{"error": {status, message, details}})
}
