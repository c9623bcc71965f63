package attribute

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore"
)

func TestAttributesRoundTrip(t *testing.T) {
	f := NewFamily("f")
	for _, a := range []Attribute{{"versions", "3"}, {"TTL", " 60"}, {"COMPRESSION", "gz"}, {"BLOOMFILTER", "ROWCOL"}, {"IN_MEMORY", "TRUE"}} {
		if err := SetFamily(&f, a.Name, a.Value); err != nil {
			t.Fatal(err)
		}
	}
	want := family{Name: "f", Versions: 3, TTL: time.Minute, Compression: colstore.Deflate, Bloom: colstore.ColumnBloom, Caching: colstore.InMemory, BlockSize: 8 << 10}
	copied := NewFamily("f")
	for _, a := range OfFamily(f) {
		if err := SetFamily(&copied, a.Name, a.Value); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(f, want) || !reflect.DeepEqual(copied, want) {
		t.Errorf("got %+v and %+v", f, copied)
	}

	var schema table
	err := errors.Join(SetTable(&schema, "READONLY", "true"), SetTable(&schema, "SPLIT_ENABLED", "false"), UnsetTable(&schema, "READONLY"))
	if got := OfTable(schema); err != nil || !schema.NoSplits || len(got) != 1 || got[0] != (Attribute{"SPLIT_ENABLED", "false"}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWhatIsNotHonouredIsRefused(t *testing.T) {
	for _, a := range []Attribute{{"VERSIONS", "0"}, {"TTL", "1d"}, {"COMPRESSION", "LZO"}, {"KEEP_DELETED_CELLS", "true"}, {"IS_MOB", "true"}} {
		f := NewFamily("f")
		if err := SetFamily(&f, a.Name, a.Value); !errors.Is(err, colstore.ErrInvalid) || !reflect.DeepEqual(f, NewFamily("f")) {
			t.Errorf("%v: got %v and %+v", a, err, f)
		}
	}
}
