package keys_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/keys"
	"github.com/halitedb/halite/colstore/service"
)

func TestHashesArePinned(t *testing.T) {
	for key, xxh64 := range map[string]uint64{"": 0xef46db3751d8e999, "a": 0xd24ec4f1a98c6e5b, "abc": 0x44bc2cf5ad770999} {
		prefixed := keys.HashPrefixed([]byte(key))
		require.Equal(t, fmt.Sprintf("%04x%s", xxh64>>48, key), string(prefixed))
		require.Equal(t, key, string(must(keys.CutHashPrefix(prefixed))))
		for _, buckets := range []int{1, 7, 256} {
			require.EqualValues(t, xxh64%uint64(buckets), keys.Bucket([]byte(key), buckets))
		}
	}
	for _, bad := range []string{"", "ef4", "0000abc"} {
		_, err := keys.CutHashPrefix([]byte(bad))
		require.ErrorIs(t, err, colstore.ErrInvalid)
	}
}

func TestHashSplitsShareRisingKeysEvenly(t *testing.T) {
	require.Equal(t, `["4000" "8000" "c000"]`, fmt.Sprintf("%q", keys.HashSplits(4)))
	require.Empty(t, keys.HashSplits(1))
	splits, rows := keys.HashSplits(5), make([]int, 5)
	for i := range 10_000 {
		region, _ := slices.BinarySearchFunc(splits, keys.HashPrefixed(fmt.Appendf(nil, "user%05d", i)), bytes.Compare)
		rows[region]++
	}
	require.InDeltaSlice(t, []int{2000, 2000, 2000, 2000, 2000}, rows, 150)
}

func TestReversedTimestampsPutTheNewestFirst(t *testing.T) {
	require.Equal(t, "k\x7f\xff\xff\xff\xff\xff\xff\xfe", string(keys.AppendReversedTimestamp([]byte("k"), 1)))
	rng, times := rand.New(rand.NewPCG(3, 0)), []int64{math.MinInt64, -1, 0, math.MaxInt64}
	for range 50 {
		times = append(times, int64(rng.Uint64()))
	}
	for _, a := range times {
		key := keys.AppendReversedTimestamp([]byte("k"), a)
		before, got, err := keys.CutReversedTimestamp(key)
		require.Equal(t, []any{"k", a, nil}, []any{string(before), got, err})
		for _, b := range times {
			require.Equal(t, cmp.Compare(b, a), bytes.Compare(key, keys.AppendReversedTimestamp([]byte("k"), b)))
		}
	}
	_, _, err := keys.CutReversedTimestamp([]byte("1234567"))
	require.ErrorIs(t, err, colstore.ErrInvalid)
}

func TestURLKeys(t *testing.T) {
	f := func(address, key, back string) {
		t.Helper()
		require.Equal(t, key, string(must(keys.EncodeURL(address))))
		require.Equal(t, cmp.Or(back, address), must(keys.DecodeURL([]byte(key))))
	}
	f("https://www.example.com:8443/a:b?c=d", "com.example.www:https:8443/a:b?c=d", "")
	f(" HTTP://ann:secret@WWW.Example.COM.:80#top\n", "com.example.www:http/", "http://www.example.com/")
	f("https://bücher.example/é ü", "example.xn--bcher-kva:https/%C3%A9%20%C3%BC", "https://xn--bcher-kva.example/%C3%A9%20%C3%BC")
	f("ftp://r3---a_b.example/", "example.r3---a_b:ftp/", "")
	f("http://192.0.2.1:81/", "192.0.2.1:http:81/", "")
	f("http://[2001:DB8:0::1]/?q", "[2001:db8::1]:http/?q", "http://[2001:db8::1]/?q")

	for _, bad := range []string{"", "example.com/a", "/a", "mailto:ann@example.com", "http://a..example/", "http://a,b/", "http://:80/"} {
		_, err := keys.EncodeURL(bad)
		require.ErrorIs(t, err, colstore.ErrInvalid, bad)
	}
}

func TestASiteHoldsItsSubdomainsOnly(t *testing.T) {
	site := must(keys.Site("Example.com"))
	for host, want := range map[string]bool{
		"example.com": true, "example.com:81": true, "a.b.example.com": true,
		"example-shop.com": false, "example1.com": false, "examples.com": false, "example.com.test": false, "com": false,
	} {
		key := must(keys.EncodeURL("http://" + host))
		require.Equal(t, want, slices.ContainsFunc(site, func(r colstore.KeyRange) bool { return r.Contains(key) }), host)
	}
}

func TestSuperColumnsKeepLookalikeNamesApart(t *testing.T) {
	const family = keys.SuperFamily("s")
	svc, closeStore := newService("t", colstore.FamilySchema{Name: "plain"}, colstore.FamilySchema{Name: "s"})
	defer closeStore()
	row, names := []byte("r"), []string{"", "a", "a\x00", "a\x00\x01", "a\xff", "ab"}
	check(svc.Mutate(t.Context(), "t", colstore.NewMutation(row).Put("plain", nil, nil)))

	rng, model := rand.New(rand.NewPCG(4, 0)), map[string]map[string]string{}
	for step := range 500 {
		super, sub, m := names[rng.IntN(len(names))], names[rng.IntN(len(names))], colstore.NewMutation(row)
		switch rng.IntN(6) {
		case 0:
			family.Delete(m, []byte(super))
			delete(model, super)
		case 1:
			family.DeleteSubcolumn(m, []byte(super), []byte(sub))
			delete(model[super], sub)
		default:
			family.Put(m, []byte(super), []byte(sub), fmt.Append(nil, step))
			if model[super] == nil {
				model[super] = map[string]string{}
			}
			model[super][sub] = fmt.Sprint(step)
		}
		check(svc.Mutate(t.Context(), "t", m))

		one := names[rng.IntN(len(names))]
		for i, selection := range []colstore.Selection{family.Select([]byte(one)), family.Select(), {}} {
			var got, want [][3]string
			for _, s := range must(family.Group(must(svc.Get(t.Context(), "t", service.Read{Selection: selection}, row))[0])) {
				require.Len(t, s.Cells, len(model[string(s.Name)]))
				for _, c := range s.Cells {
					got = append(got, [3]string{string(s.Name), string(c.Qualifier), string(c.Value)})
				}
			}
			for _, super := range slices.Sorted(slices.Values(names)) {
				for _, sub := range slices.Sorted(slices.Values(names)) {
					if value, ok := model[super][sub]; ok && (i > 0 || super == one) {
						want = append(want, [3]string{super, sub, value})
					}
				}
			}
			require.Equal(t, want, got, "step %d", step)
		}
	}
	_, err := family.Group([]colstore.Cell{{Family: "s", Qualifier: []byte("plain")}})
	require.ErrorIs(t, err, colstore.ErrInvalid)
}

func FuzzKeyDecoders(f *testing.F) {
	for _, seed := range []string{"com.example:https:81/a?b", "[::1]:http/", "http://a.example/b c?d", "44bcabc", "12345678"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if key, err := keys.CutHashPrefix(input); err == nil {
			require.Equal(t, input, keys.HashPrefixed(key))
		}
		if before, timestamp, err := keys.CutReversedTimestamp(input); err == nil {
			require.Equal(t, input, keys.AppendReversedTimestamp(slices.Clone(before), timestamp))
		}
		if _, err := keys.DecodeURL(input); err != nil {
			require.ErrorIs(t, err, colstore.ErrInvalid)
		}
		if key, err := keys.EncodeURL(string(input)); err == nil {
			address, err := keys.DecodeURL(key)
			require.NoError(t, err)
			require.Equal(t, string(bytes.TrimSpace(key)), string(must(keys.EncodeURL(address))))
		}
	})
}
