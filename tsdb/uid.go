package tsdb

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// NameKind is one of OpenTSDB's kinds of name: "metric", "tagk" or "tagv".
type NameKind = index.Kind

// The kinds of name. A tag is any label but the metric name.
const (
	MetricName = index.Metric
	TagKey     = index.TagKey
	TagValue   = index.TagValue
)

// UID is the number of a name among those of its kind. It starts at 1, and never
// changes. A metric gets one with its first series, and a tag's key or value when
// it is first asked for.
type UID uint32

const (
	uidDigits = 6
	// wideUID stands for "twelve more digits follow", so that running out of
	// three bytes changes no UID that a client already holds.
	wideUID = "FFFFFF"
)

// String returns the UID in upper-case hex: as three bytes if it is below
// FFFFFF, and otherwise as FFFFFF and six bytes.
func (u UID) String() string {
	if u < 1<<24-1 {
		return fmt.Sprintf("%06X", uint32(u))
	}
	return fmt.Sprintf("%s%012X", wideUID, uint32(u))
}

// ParseUID undoes UID.String. It also takes lower case, and fewer leading zeros.
func ParseUID(text string) (UID, bool) {
	uid, rest, ok := cutUID(strings.Repeat("0", max(0, uidDigits-len(text))) + text)
	return uid, ok && text != "" && rest == ""
}

func cutUID(text string) (uid UID, rest string, ok bool) {
	digits := uidDigits
	if len(text) >= digits && strings.EqualFold(text[:digits], wideUID) {
		text, digits = text[digits:], 2*digits
	}
	if len(text) < digits {
		return 0, "", false
	}
	n, err := strconv.ParseUint(text[:digits], 16, 32)
	return UID(n), text[digits:], err == nil
}

// CheckName returns a *Refusal if no series could carry the name.
func CheckName(kind NameKind, name string) error {
	limit := MaxLabelValueBytes
	if kind == TagKey {
		limit = MaxLabelNameBytes
	}
	switch {
	case kind != MetricName && kind != TagKey && kind != TagValue:
		return refuse(ReasonInvalidName, "%.64q is no kind of name: there are metric, tagk and tagv", kind)
	case name == "" || len(name) > limit:
		return refuse(ReasonInvalidName, "a %s of %d bytes: it must have 1 to %d", kind, len(name), limit)
	case !utf8.ValidString(name):
		return refuse(ReasonInvalidUTF8, "the %s %.64q is not valid UTF-8", kind, name)
	case kind == TagKey && name == metricLabel:
		return refuse(ReasonInvalidName, "%s names the metric, and cannot be a tagk", metricLabel)
	}
	return nil
}

// AssignUIDs returns the UID of each name, assigning those that have none. All
// are durable when it returns. A name that fails CheckName fails the call.
func (db *DB) AssignUIDs(ctx context.Context, kind NameKind, names ...string) ([]UID, error) {
	for _, name := range names {
		if err := CheckName(kind, name); err != nil {
			return nil, err
		}
	}
	assigned, err := db.assignUIDs(ctx, kind, names)
	if err != nil {
		return nil, err
	}
	uids := make([]UID, len(names))
	for i, name := range names {
		uids[i] = UID(assigned[name])
	}
	return uids, nil
}

// FindUID returns the UID of a name, or 0 if it has none yet.
func (db *DB) FindUID(kind NameKind, name string) (UID, error) {
	if uid, ok := db.knownUIDs.byName.Get(uidEntry{kind: kind, name: name}); ok {
		return uid, nil
	}
	uid, err := findUIDAtHome.call(context.Background(), db, uidLookup{Kind: kind, Name: []byte(name)})
	db.knownUIDs.add(uidEntry{kind, name, uid})
	return uid, err
}

// NameOf returns the name that has a UID, or "" if none has.
func (db *DB) NameOf(kind NameKind, uid UID) (string, error) {
	if name, ok := db.knownUIDs.byUID.Get(uidEntry{kind: kind, uid: uid}); ok {
		return name, nil
	}
	name, err := findNameAtHome.call(context.Background(), db, uidLookup{Kind: kind, UID: uid})
	db.knownUIDs.add(uidEntry{kind, name, uid})
	return name, err
}

// Suggest returns in order the first names of a kind, at most limit, that begin
// with prefix. They are those that have a UID or that the index holds. It fails if
// they would not fit in the allowance of ctx, but leaves it to the caller to charge them.
func (db *DB) Suggest(ctx context.Context, kind NameKind, prefix string, limit int) ([]string, error) {
	names, err := listUIDsAtHome.call(ctx, db, uidLookup{Kind: kind, Name: []byte(prefix), Limit: limit, Memory: allowance.Of(ctx).Limit()})
	if err != nil || kind == MetricName { // every metric has a UID
		return names, err
	}
	tags, err := unionOf(suggestingTags.ask(ctx, db, searchArgs{name: string(kind), prefix: prefix, limit: limit}))
	names = index.Union([][]string{names, tags})
	return names[:min(len(names), max(0, limit))], err
}
