package tsdb

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// packAll returns a's samples as one parcel.
func packAll(a *Appender) []byte {
	buckets := a.db.SaltBuckets()
	a.forwarder.pending, a.forwarder.parcelOf = make([]int, buckets), make([]int32, buckets)
	a.address(&colstore.Placement{})
	a.packRound()
	return a.forwarder.parcels[0].message[laneHeaderLen:]
}

// exampleParcel is that of docs/formats/tsdb.md.
func exampleParcel(db *testDB) []byte {
	cpu := named("sys.cpu", "host", "a")
	db.write(at(cpu, 0, 0))
	a := db.Appender()
	defer a.Close()
	check(db.t, add(a, at(cpu, 1000, 0.5), point{named("up"), 1000, column.IntNumber(1)}))
	a.AppendStart(a.samples[1].ref, 1000, 7)
	check(db.t, a.Append(a.samples[0].ref, 990, column.FloatNumber(2)))
	return packAll(a)
}

func TestParcelBytes(t *testing.T) {
	want := "00" +
		"14" + "0b0101" + "d00f" + "000000000000e03f" +
		"29" + "00" + "0c085f5f6e616d655f5f027570" + "0100000000000000" + "01" + "02" + "080000000000000007" +
		"1c" + "00" + "13" + "0000000000000040"
	require.Equal(t, want, hex.EncodeToString(exampleParcel(openTestDB(t, Options{}))))
}

// FuzzParcel requires that whatever unpacks is packed again to the same samples.
func FuzzParcel(f *testing.F) {
	f.Add(exampleParcel(openTestDB(f, Options{})))
	f.Add([]byte{1, sameSeries})
	f.Add([]byte{0, seriesByKey | kindMask | hasAttachments, 255, 1, 1, 1, 1, 1, 0})
	db := openTestDB(f, Options{})
	f.Fuzz(func(t *testing.T, message []byte) {
		a, b := db.Appender(), db.Appender()
		defer a.Close()
		defer b.Close()
		buckets, err := a.unpack(message)
		if err != nil || !buckets.Without(db.AllBuckets()).IsEmpty() {
			return
		}
		for _, key := range a.received.keys {
			_, err := db.index.Holds(key)
			check(t, err)
			var e *activeEntry
			if !slices.Contains(a.unknown.refs, Ref(len(a.entries))) {
				e = &activeEntry{}
				e.handle, err = db.samples.Handle(appendTrackKey(nil, key))
				check(t, err)
			}
			a.entries = append(a.entries, e)
		}
		again, err := b.unpack(packAll(a))
		check(t, err)
		require.Equal(t, buckets, again)
		require.Equal(t, append([]pendingSample{}, a.samples...), append([]pendingSample{}, b.samples...))
		require.Equal(t, string(a.attached.values), string(b.attached.values))
	})
}

func FuzzReceipt(f *testing.F) {
	f.Add((&receipt{allStored, -3, []index.Key{{ID: 1, Metric: 2, Salt: 3}}}).appendTo(nil))
	f.Fuzz(func(t *testing.T, message []byte) {
		var r, again receipt
		if r.decode(message, 1, DefaultSaltBuckets) == nil {
			check(t, again.decode(r.appendTo(nil), 1, DefaultSaltBuckets))
			require.Equal(t, r, again)
		}
	})
}
