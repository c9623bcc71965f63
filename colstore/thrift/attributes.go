package thrift

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/halitedb/halite/colstore"
)

// visibilityKey is the one request attribute that means something here. As in HBase
// its value is a protobuf message: on a write a CellVisibility, whose field 1 is the
// expression, and on a read an Authorizations, whose field 1 repeats the labels.
const visibilityKey = "VISIBILITY"

// maxAttributeLabels bounds the memory that a VISIBILITY takes once it is decoded.
const maxAttributeLabels = 10_000

// attributes is what a request's attribute map comes to.
type attributes struct {
	// texts is field 1 of VISIBILITY, and nil without that attribute.
	texts   []string
	refusal error
}

func (a *attributes) set(key string, value []byte) {
	if key != visibilityKey {
		a.refusal = invalid("the only request attribute in Halite is %s, so there is no %.64q", visibilityKey, key)
		return
	}
	for a.texts = []string{}; len(value) > 0; {
		field, kind, tagSize := protowire.ConsumeTag(value)
		text, size := protowire.ConsumeString(value[max(tagSize, 0):])
		if tagSize < 0 || field != 1 || kind != protowire.BytesType || size < 0 || len(a.texts) == maxAttributeLabels {
			a.refusal = invalid("%s must be HBase's protobuf message CellVisibility, or Authorizations of up to %d labels", visibilityKey, maxAttributeLabels)
			return
		}
		a.texts, value = append(a.texts, text), value[tagSize+size:]
	}
}

// label gives a write the expression that was sent with it, if any.
func (a *attributes) label(mutations ...*colstore.Mutation) error {
	if a.texts == nil {
		return nil
	}
	if len(a.texts) != 1 || a.texts[0] == "" {
		return invalid("the %s of a write must hold one expression", visibilityKey)
	}
	for _, m := range mutations {
		m.Visibility = a.texts[0]
	}
	return nil
}
