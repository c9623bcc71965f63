package wire

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/tsdb/internal/index"
)

// maxKeyBytes is the most that a key takes, with the length of a label set.
const maxKeyBytes = 2 + binary.MaxVarintLen32 + binary.MaxVarintLen64 + binary.MaxVarintLen32

// AppendKey adds the Key of a tsdb.Series, which is all that reading it needs.
func AppendKey(dst []byte, key index.Key) []byte {
	return binary.AppendUvarint(AppendInt(AppendInt(dst, int(key.Salt)), int(key.Metric)), key.ID)
}

// Key undoes AppendKey.
func (d *Decoder) Key() index.Key {
	return index.Key{Salt: uint8(d.Int(math.MaxUint8)), Metric: uint32(d.Int(math.MaxUint32)), ID: d.Uvarint()}
}

// AppendSeries adds a list of tsdb.Series.
func AppendSeries(dst []byte, series []index.Series) []byte {
	size := 0
	for i := range series {
		size += int(series[i].Labels.ByteSize()) + maxKeyBytes/2
	}
	dst = AppendInt(slices.Grow(dst, size), len(series))
	for i := range series {
		dst = AppendLabels(AppendKey(dst, series[i].Key), series[i].Labels)
	}
	return dst
}

// Series undoes AppendSeries, in one allocation.
func (d *Decoder) Series() []index.Series {
	return List(d, func(d *Decoder) index.Series { return index.Series{Key: d.Key(), Labels: d.Labels()} })
}

// AppendMatchers adds a selector.
func AppendMatchers(dst []byte, matchers []*labels.Matcher) []byte {
	return AppendList(dst, matchers, func(dst []byte, m *labels.Matcher) []byte {
		return AppendText(AppendText(AppendInt(dst, int(m.Type)), m.Name), m.Value)
	})
}

// Matchers undoes AppendMatchers, and compiles the regular expressions again.
func (d *Decoder) Matchers() []*labels.Matcher {
	return List(d, func(d *Decoder) *labels.Matcher {
		m, err := labels.NewMatcher(labels.MatchType(d.Int(int(labels.MatchNotRegexp))), d.Text(), d.Text())
		if err != nil {
			d.Fail()
		}
		return m
	})
}
