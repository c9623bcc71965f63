package promapi

import (
	"bufio"
	"strconv"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/query/internal/jsontext"
)

// encoder writes Prometheus's types as its API does.
type encoder struct{ *jsontext.Writer }

func newEncoder(w *bufio.Writer) encoder { return encoder{jsontext.NewWriter(w)} }

func (e encoder) optionalStrings(field string, items []string) {
	if len(items) > 0 {
		e.Raw(field)
		jsontext.List(e.Writer, items, e.String)
	}
}

func (e encoder) labels(ls labels.Labels) {
	e.Raw("{")
	empty := len(e.Buf)
	ls.Range(func(l labels.Label) {
		if len(e.Buf) > empty {
			e.Raw(",")
		}
		e.Buf = jsontext.AppendString(append(jsontext.AppendString(e.Buf, l.Name), ':'), l.Value)
	})
	e.Raw("}")
}

// appendTime writes milliseconds as seconds, with three decimals or none.
func appendTime(dst []byte, t int64) []byte {
	ms := uint64(t)
	if t < 0 {
		dst, ms = append(dst, '-'), -ms
	}
	dst = strconv.AppendUint(dst, ms/1000, 10)
	if ms %= 1000; ms != 0 {
		dst = append(dst, '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10))
	}
	return dst
}
