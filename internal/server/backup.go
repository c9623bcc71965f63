package server

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// backupStall is how long a client that has stopped reading may keep files pinned.
const backupStall = 5 * time.Minute

// backup streams the store, but for the files that the request names as held.
func (s *server) backup(rc *fasthttp.RequestCtx) {
	if !httpkit.CanStream(rc) {
		rc.Error("a backup needs HTTP/1.1\n", fasthttp.StatusHTTPVersionNotSupported)
		return
	}
	var request struct {
		Held      []string
		Encrypted bool // the client will encrypt what it stores
	}
	if err := json.Unmarshal(rc.PostBody(), &request); err != nil {
		rc.Error(`the body must be {"held": [NAME, ...]}: `+err.Error()+"\n", fasthttp.StatusBadRequest)
		return
	}
	if s.opts.KeyFile != "" && !request.Encrypted {
		rc.Error("the database is encrypted, so its backup must be too: give --key-file\n", fasthttp.StatusBadRequest)
		return
	}
	ctx, cancel := httpkit.Context(rc)
	defer cancel()
	pin, err := s.db.Pin(ctx)
	if err != nil {
		fail(rc, "backup", err)
		return
	}
	conn := rc.Conn()
	httpkit.Stream(rc, "application/octet-stream", func(w *bufio.Writer) error {
		defer pin.Release()
		err := pin.Send(patientWriter{w, conn}, request.Held)
		// Even after a failure, so that the client stops at the file that failed.
		return errors.Join(err, w.Flush())
	})
}

// patientWriter lifts the time limit on a whole answer for as long as it advances.
type patientWriter struct {
	out  io.Writer
	conn net.Conn
}

func (w patientWriter) Write(p []byte) (int, error) {
	if err := w.conn.SetWriteDeadline(time.Now().Add(backupStall)); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}
