package point

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// ParseLine sets p from "METRIC TIMESTAMP VALUE KEY=VALUE ...". It leaves the
// metric and tags for LineLabels to check, and Source to the caller.
func (p *Point) ParseLine(line []byte) (err error) {
	metric, rest := CutField(line)
	timestamp, rest := CutField(rest)
	value, rest := CutField(rest)
	if len(value) == 0 {
		// The wording is OpenTSDB's, which wants a tag too.
		return ingest.Refuse(ReasonMissingField, "not enough arguments (need least 4, got %d)",
			min(len(metric), 1)+min(len(timestamp), 1))
	}
	p.Metric, p.Tags = metric, rest
	if p.Time, err = ParseTimestamp(timestamp); err != nil {
		return err
	}
	p.Value, err = ParseValue(value)
	return err
}

// LineLabels returns the labels of a point read by ParseLine, in dst's memory.
func LineLabels(dst []tsdb.Label, p *Point) ([]tsdb.Label, error) {
	if c := illegalCharacter(p.Metric); c != "" {
		return nil, ingest.Refuse(ReasonIllegalCharacter, `Invalid metric name ("%s"): illegal character: %s`,
			ingest.Excerpt(p.Metric), c)
	}
	tags := dst[:0]
	for tag, rest := CutField(p.Tags); len(tag) > 0; tag, rest = CutField(rest) {
		i := bytes.IndexByte(tag, '=')
		if i <= 0 || bytes.IndexByte(tag[i+1:], '=') >= 0 {
			return nil, ingest.Refuse(ReasonInvalidTag, "invalid tag: %s", ingest.Excerpt(tag))
		}
		key, value := tag[:i], tag[i+1:]
		if c := illegalCharacter(key); c != "" {
			return nil, ingest.Refuse(ReasonIllegalCharacter, `Invalid tag name with value [%s] ("%s"): illegal character: %s`,
				ingest.Excerpt(value), ingest.Excerpt(key), c)
		}
		if c := illegalCharacter(value); c != "" {
			return nil, ingest.Refuse(ReasonIllegalCharacter, `Invalid tag value with key [%s] ("%s"): illegal character: %s`,
				ingest.Excerpt(key), ingest.Excerpt(value), c)
		}
		if len(tags) == ingest.MaxSentLabels {
			return nil, ingest.ErrTooManyLabels
		}
		tags = append(tags, tsdb.Label{Name: key, Value: value})
	}
	return Labels(p.Metric, tags)
}

// illegalCharacter spells the first character that a name in a line must not
// have, if there is one. A quote may or may not be meant as part of the name.
func illegalCharacter(name []byte) string {
	for i := 0; i < len(name); {
		c := name[i]
		if c == '"' {
			return `"`
		}
		if ' ' < c && c <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(name[i:])
		if unicode.IsControl(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.Quote(string(name[i : i+size]))
			return quoted[1 : len(quoted)-1]
		}
		i += size
	}
	return ""
}

// CutField returns the first field of text, which is empty if there is none,
// and what follows it. Any run of blanks separates fields.
func CutField(text []byte) (field, rest []byte) {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	// Step eight bytes at a time to the first byte that is at most a space.
	i := 0
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		if low := (word - (' '+1)*eachByte) &^ word & (0x80 * eachByte); low != 0 {
			i += bits.TrailingZeros64(low) / 8
			break
		}
	}
	for i < len(text) && !isBlank(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }
