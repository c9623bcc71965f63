package dump

import (
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/prometheus/common/model"

	"github.com/halitedb/halite/colstore/column"
)

// Losses counts what OpenTSDB's text format could not hold.
type Losses struct {
	// Samples, by the first reason that applies.
	BadName, Histogram, NotFinite, TooEarly int64

	Starts, Exemplars, Metadata, Notes int64
}

// Text turns records into OpenTSDB's text format. The zero value is ready.
type Text struct {
	Samples int64 // written
	Lost    Losses

	head, tail []byte // of the current series' lines
}

// Append adds to dst a line for each sample of r that will read back as it is.
func (t *Text) Append(dst []byte, r *Record) []byte {
	switch r.Kind {
	case KindMetadata:
		t.Lost.Metadata++
	case KindNote:
		t.Lost.Notes++
	case KindSeries:
		t.Lost.Exemplars += int64(len(r.Exemplars))
		if t.spell(r) {
			return t.appendSamples(dst, &r.Samples)
		}
		t.Lost.BadName += int64(r.Samples.Len())
	case KindHeader, KindEnd:
	}
	return dst
}

func (t *Text) spell(r *Record) (ok bool) {
	unfit := func(name []byte, also string) bool {
		return strings.ContainsAny(string(name), ` "`+also) || strings.ContainsFunc(string(name), unicode.IsControl)
	}
	t.head, t.tail = t.head[:0], t.tail[:0]
	for _, l := range r.Labels {
		switch isMetric := string(l.Name) == model.MetricNameLabel; {
		case isMetric && !unfit(l.Value, ""):
			if strings.IndexAny(string(l.Value), "#{\ufeff") == 0 {
				t.head = append(t.head, "put "...) // or it would pass for a comment, JSON or a byte order mark
			}
			t.head = append(append(t.head, l.Value...), ' ')
		case isMetric, unfit(l.Name, "="), unfit(l.Value, "="):
			return false
		default:
			t.tail = fmt.Appendf(t.tail, " %s=%s", l.Name, l.Value)
		}
	}
	return true
}

func (t *Text) appendSamples(dst []byte, s *Samples) []byte {
	for i, millis := range s.Times {
		n := s.At(i)
		switch {
		case n.Kind == column.Empty:
			t.Lost.Histogram++
			continue
		case n.Kind == column.Float && (math.IsNaN(s.Values[i]) || math.IsInf(s.Values[i], 0)):
			t.Lost.NotFinite++
			continue
		case millis < 1000:
			t.Lost.TooEarly++
			continue
		}
		dst = append(appendTextTime(append(dst, t.head...), millis), ' ')
		if n.Kind == column.Int {
			dst = appendInt(dst, int64(n.Bits))
		} else {
			dst = appendFloat(dst, s.Values[i])
		}
		dst = append(append(dst, t.tail...), '\n')
		if t.Samples++; len(s.Starts) > 0 && s.Starts[i] != 0 {
			t.Lost.Starts++
		}
	}
	return dst
}

// appendTextTime minds that a number of up to 32 bits is read as seconds.
func appendTextTime(dst []byte, millis int64) []byte {
	switch seconds := millis / 1000; {
	case millis%1000 == 0 && seconds <= math.MaxUint32:
		return appendInt(dst, seconds)
	case millis <= math.MaxUint32:
		return fmt.Appendf(dst, "%d.%03d", seconds, millis%1000)
	}
	return appendInt(dst, millis)
}
