package promapi

import (
	"bufio"
	"errors"

	"github.com/prometheus/prometheus/util/annotations"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/promkit"
)

const maxNotes = 10 // warnings, and infos, in one answer

var errTruncated = errors.New("results truncated due to limit")

// answer is a finished result that has yet to be sent. It must not refer to
// the request, which a streamed answer outlives.
type answer struct {
	data    func(encoder) // nil for an answer with no content
	size    int           // a guess at data's bytes
	notes   annotations.Annotations
	expr    string // the query that the positions in notes refer to
	release func() // if set, frees what data reads
}

// valueAnswer holds what encoding/json makes of v.
func valueAnswer(v any) answer {
	text := jsontext.AppendValue(nil, v)
	return answer{size: len(text), data: func(e encoder) { e.Buf = append(e.Buf, text...) }}
}

func (ans answer) send(rc *fasthttp.RequestCtx) {
	if ans.data == nil {
		rc.SetStatusCode(fasthttp.StatusNoContent)
		return
	}
	admission.Respond(rc, promkit.ContentType, ans.size, func(w *bufio.Writer) error {
		if ans.release != nil {
			defer ans.release()
		}
		e := newEncoder(w)
		e.Raw(`{"status":"success","data":`)
		ans.data(e)
		if len(ans.notes) > 0 {
			warnings, infos := ans.notes.AsStrings(ans.expr, maxNotes, maxNotes)
			e.optionalStrings(`,"warnings":`, warnings)
			e.optionalStrings(`,"infos":`, infos)
		}
		e.Raw("}")
		return e.Flush()
	})
}

// truncate cuts items to limit, with a warning. A limit of 0 keeps them all.
func truncate[S ~[]E, E any](items S, limit int, notes *annotations.Annotations) S {
	if limit == 0 || len(items) <= limit {
		return items
	}
	notes.Add(errTruncated)
	return items[:limit]
}
