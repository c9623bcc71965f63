package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/tsdb"
)

// Note writes an annotation, or what people wrote about a name or a series.
func (w *Writer) Note(note tsdb.Note) {
	field := "annotation"
	switch note.(type) {
	case *tsdb.NameMeta:
		field = "name_meta"
	case *tsdb.SeriesMeta:
		field = "series_meta"
	}
	text, err := json.Marshal(note)
	w.err = cmp.Or(w.err, err)
	line := append(appendString(append(w.line[:0], '{'), field), ':')
	for _, r := range string(text) {
		line = appendASCII(line, r)
	}
	w.finish(line)
	w.totals.Notes++
}

func (d *Decoder) note(v *fastjson.Value, field string, note tsdb.Note) {
	d.record.Kind, d.record.Note = KindNote, note
	v = d.only(v, field)
	d.fields(v, func([]byte, *fastjson.Value) {}) // encoding/json lets null and repeated fields pass
	decoder := json.NewDecoder(bytes.NewReader(d.line))
	decoder.DisallowUnknownFields()
	_, _ = decoder.Token() // the brace and the field, which are known to be there
	_, _ = decoder.Token()
	if err := decoder.Decode(note); err != nil {
		d.fail("%.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
}
