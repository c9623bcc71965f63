package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

const (
	jsonType = "application/json"
	rawType  = "application/octet-stream"

	// maxCellsBody leaves room for the base64 of the store's largest cell.
	maxCellsBody = 32 << 20
	// maxModelBody bounds the description of a schema, scanner or namespace.
	maxModelBody = 1 << 20
)

// Headers that carry the address of a raw value.
const (
	rowHeader       = "X-Row"
	columnHeader    = "X-Column"
	timestampHeader = "X-Timestamp"
)

// negotiate picks the offered media type that the client likes best. The first is the default.
func (r *request) negotiate(offered ...string) (string, error) {
	header := r.rc.Request.Header.Peek(fasthttp.HeaderAccept)
	if len(header) == 0 || string(header) == offered[0] {
		return offered[0], nil
	}
	best, bestWeight := "", 0.0
	for _, offer := range offered {
		if weight := weightOf(offer, string(header)); weight > bestWeight {
			best, bestWeight = offer, weight
		}
	}
	if best == "" {
		return "", refusal(fasthttp.StatusNotAcceptable, "cannot answer in %.100q: accept %s", header, strings.Join(offered, " or "))
	}
	return best, nil
}

// weightOf returns the weight of the most specific item of an Accept header that
// covers offer. A wildcard loses a tie with a type that is named.
func weightOf(offer, accept string) float64 {
	for vagueness, pattern := range []string{offer, "application/*", "*/*"} {
		for item := range strings.SplitSeq(accept, ",") {
			if media, parameters, _ := mime.ParseMediaType(item); media == pattern {
				weight, err := strconv.ParseFloat(parameters["q"], 64)
				if err != nil {
					weight = 1
				}
				return weight - float64(vagueness)*1e-4 // weights have three decimals
			}
		}
	}
	return 0
}

func (r *request) respond(model any) error {
	if _, err := r.negotiate(jsonType); err != nil {
		return err
	}
	r.rc.SetContentType(jsonType)
	return json.NewEncoder(r.rc).Encode(model)
}

// contentType is the body's media type, without parameters.
func (r *request) contentType() string {
	header := r.rc.Request.Header.ContentType()
	if len(header) == 0 || string(header) == jsonType {
		return jsonType
	}
	media, _, _ := mime.ParseMediaType(string(header))
	return media
}

// jsonBody returns a body that is JSON or empty. accepted names what the route takes.
func (r *request) jsonBody(limit int, accepted string) ([]byte, error) {
	if len(r.rc.PostBody()) > 0 && r.contentType() != jsonType {
		return nil, refusal(fasthttp.StatusUnsupportedMediaType, "cannot read %.100q: send Content-Type %s", r.rc.Request.Header.ContentType(), accepted)
	}
	body, err := httpkit.Body(r.rc, nil, limit)
	return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))), err
}

// readModel fills model from the body, if there is one.
func (r *request) readModel(what string, model any) error {
	body, err := r.jsonBody(maxModelBody, jsonType)
	if err != nil || len(body) == 0 {
		return err
	}
	return decodeModel(what, body, model)
}

func decodeModel(what string, text []byte, model any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(model)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return malformed("bad %s: unexpected %s at %q", what, wrong.Value, wrong.Field)
	}
	if err != nil {
		return malformed("bad %s: %v", what, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return malformed("bad %s: text follows the JSON", what)
	}
	return nil
}

// scalar is a JSON string, number or boolean as text. Clients mix them freely.
type scalar string

func (s *scalar) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '"', 'n':
		return json.Unmarshal(text, (*string)(s))
	case '{', '[':
		return errors.New("an object or array stands where a string, number or boolean belongs")
	}
	*s = scalar(text)
	return nil
}

// integer is a whole number, in quotes or not.
type integer int64

func (n *integer) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(bytes.Trim(text, `"`), (*int64)(n)) != nil {
		return fmt.Errorf("%.40s is not a whole number", text)
	}
	return nil
}

// boolean is true or false, in quotes or not.
type boolean bool

func (b *boolean) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(bytes.Trim(text, `"`), (*bool)(b)) != nil {
		return fmt.Errorf("%.40s is neither true nor false", text)
	}
	return nil
}

// or is the value of a field that may have been left out.
func (b *boolean) or(fallback bool) bool {
	if b == nil {
		return fallback
	}
	return bool(*b)
}
