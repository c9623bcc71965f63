package keys

import (
	"slices"

	"github.com/halitedb/halite/colstore"
)

// Prefix returns the range of the composite keys whose first parts equal these.
// Prefix(String("ann")) does not hold the keys of "anna".
func Prefix(parts ...Part) colstore.KeyRange { return colstore.Prefix(Encode(parts...)) }

// TextPrefix is [Prefix], but if the last part is a String or Bytes it need only
// begin the key's. TextPrefix(String("ann")) holds the keys of "anna".
func TextPrefix(parts ...Part) colstore.KeyRange {
	key := Encode(parts...)
	if len(parts) > 0 && parts[len(parts)-1].isText() {
		key = key[:len(key)-len(terminator)]
	}
	return colstore.Prefix(key)
}

// Between returns the range of the keys that extend prefix, itself a key or nil,
// with a part whose value is at least low and less than high. That holds for
// descending parts too, where a scan meets the high end first.
func Between(prefix []byte, low, high Part) (colstore.KeyRange, error) {
	if low.kind != high.kind || low.desc != high.desc {
		return colstore.KeyRange{}, invalid("the two ends of a range differ in type or direction")
	}
	prefix = slices.Clip(prefix)
	lowKey, highKey := Append(prefix, low), Append(prefix, high)
	if low.desc {
		return colstore.KeyRange{Start: colstore.Prefix(highKey).End, End: colstore.Prefix(lowKey).End}, nil
	}
	return colstore.KeyRange{Start: lowKey, End: highKey}, nil
}
