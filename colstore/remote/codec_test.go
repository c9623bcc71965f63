package remote

import (
	"bytes"
	"context"
	"math/rand"
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// everything has each type that crosses the wire in binary.
type everything struct {
	Scan     service.Scan
	Keys     [][]byte
	Check    *colstore.Check
	Mutation colstore.Mutation
	Result   colstore.Result
}

func (v *everything) encode() []byte {
	var e encoder
	e.scan(&v.Scan)
	e.keys(v.Keys)
	e.check(v.Check)
	e.mutation(&v.Mutation)
	e.result(&v.Result)
	return e.buf
}

func decodeEverything(message []byte) (everything, error) {
	d := decodeRequest(context.Background(), message)
	v := everything{d.scan(), d.keys(), d.check(), *d.mutation(), d.result()}
	return v, d.end()
}

func TestAMessageMayNameAnyNumberOfFamilies(t *testing.T) {
	var sent service.Scan
	for i := range 200_000 {
		sent.Columns = append(sent.Columns, colstore.Columns{Family: strconv.Itoa(i % 150_000)})
	}
	_, got, err := DecodeScan(t.Context(), EncodeScan("t", sent))
	require.NoError(t, err)
	require.True(t, reflect.DeepEqual(sent, got))
}

// randomize fills every field, also one that the codec has yet to learn of. It
// favours nil, empty, zero and repeated values.
func randomize(rng *rand.Rand, v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet(): // the store's own
	case kind == reflect.Struct:
		for i := range v.NumField() {
			randomize(rng, v.Field(i))
		}
	case rng.Intn(3) == 0:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		randomize(rng, v.Elem())
	case kind == reflect.Slice:
		n := rng.Intn(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			randomize(rng, v.Index(i))
		}
	case kind == reflect.String:
		v.SetString([]string{"f", "g", "\xff"}[rng.Intn(3)])
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(rng.Uint64()) >> rng.Intn(64))
	default:
		v.SetUint(uint64(rng.Intn(2) * 255))
	}
}

func randomEverything(seed int64) (v everything) {
	randomize(rand.New(rand.NewSource(seed)), reflect.ValueOf(&v).Elem())
	return v
}

func TestValuesArriveAsSent(t *testing.T) {
	for seed := range int64(2000) {
		want := randomEverything(seed)
		message := want.encode()
		got, err := decodeEverything(message)
		require.NoError(t, err)
		require.Equal(t, want, got, "seed %d", seed)

		_, err = decodeEverything(message[:int(seed)%len(message)])
		require.ErrorIs(t, err, errMalformed, "seed %d", seed)
	}
}

func FuzzDecoder(f *testing.F) {
	for seed := range int64(20) {
		v := randomEverything(seed)
		f.Add(v.encode())
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		decodeRequest(context.Background(), message).mutations()
		require.Error(t, decodeError(message))
		if _, body, err := readFrame(bytes.NewReader(message), nil); err == nil {
			require.Equal(t, message[frameHeaderSize:][:len(body)], append([]byte{}, body...))
		}
		if v, err := decodeEverything(message); err == nil {
			again, err := decodeEverything(v.encode())
			require.NoError(t, err)
			require.Equal(t, v, again)
		}
	})
}
