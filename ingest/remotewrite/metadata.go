package remotewrite

import (
	"bytes"

	"github.com/prometheus/common/model"
)

// The fields of 1.0's MetricMetadata.
const (
	metadataType   = 1<<3 | varint // in 2.0 too
	metadataFamily = 2<<3 | delimited
	metadataHelp   = 4<<3 | delimited
	metadataUnit   = 5<<3 | delimited
)

// The field of a 2.0 TimeSeries that holds its Metadata, and the fields of that.
const (
	seriesMetadataV2 = 5<<3 | delimited
	metadataHelpRef  = 3<<3 | varint
	metadataUnitRef  = 4<<3 | varint
)

// A metricType is a name, and the suffixes by which the series of a family of
// that type may differ from the family.
type metricType struct {
	name     model.MetricType
	suffixes []string
}

// metricTypes is indexed by the number that both versions give a type. A counter
// keeps its _total, as it does in the usual exposition formats.
var metricTypes = [...]metricType{
	{name: model.MetricTypeUnknown},
	{name: model.MetricTypeCounter},
	{name: model.MetricTypeGauge},
	{model.MetricTypeHistogram, []string{"_bucket", "_sum", "_count", "_created"}},
	{model.MetricTypeGaugeHistogram, []string{"_bucket", "_gsum", "_gcount"}},
	{model.MetricTypeSummary, []string{"_sum", "_count", "_created"}},
	{name: model.MetricTypeInfo},
	{name: model.MetricTypeStateset},
}

// typeIndex takes a type that is newer than this code for unknown.
func typeIndex(number uint64) uint8 {
	if number >= uint64(len(metricTypes)) {
		return 0
	}
	return uint8(number)
}

func (t *metricType) familyOf(metric []byte) []byte {
	for _, suffix := range t.suffixes {
		if family, ok := bytes.CutSuffix(metric, []byte(suffix)); ok && len(family) > 0 {
			return family
		}
	}
	return metric
}

// familyMetadata stores a 1.0 MetricMetadata message.
func (d *decoderV1) familyMetadata(data []byte) error {
	var kind uint8
	var family, help, unit []byte
	m := message{rest: data}
	for m.next() {
		switch m.tag {
		case metadataType:
			kind = typeIndex(m.number)
		case metadataFamily:
			family = m.data
		case metadataHelp:
			help = m.data
		case metadataUnit:
			unit = m.data
		default:
			m.skip(metadataType, metadataFamily, metadataHelp, metadataUnit)
		}
	}
	if m.err == nil {
		d.setMetadata(family, kind, help, unit)
	}
	return m.err
}

func (w *writer) setMetadata(family []byte, kind uint8, help, unit []byte) {
	if err := w.appender.SetMetadata(family, []byte(metricTypes[kind].name), help, unit); err != nil {
		w.tally.Add(err, 1, func() []byte { return append([]byte("the metadata of "), family...) })
	}
}

// seriesMetadata is what a 2.0 entry says of its metric.
type seriesMetadata struct {
	metric uint32 // a symbol
	description
}

// A description is blank if it is zero.
type description struct {
	help, unit uint32 // symbols, of which the first is empty
	kind       uint8  // an index of metricTypes
	native     bool   // the series holds native histograms, and so is its whole family
}

func (s *seriesMetadata) decode(data []byte) error {
	// The usual fields, in their usual order.
	if len(data) > 1 && tag(data[0]) == metadataType && data[1] < 0x80 {
		s.kind, data = typeIndex(uint64(data[1])), data[2:]
	}
	if len(data) > 1 && tag(data[0]) == metadataHelpRef {
		if ref, size := shortVarint(data[1:]); size > 0 {
			s.help, data = ref, data[1+size:]
		}
	}
	if len(data) == 0 {
		return nil
	}
	m := message{rest: data}
	for m.next() {
		switch m.tag {
		case metadataType:
			s.kind = typeIndex(m.number)
		case metadataHelpRef:
			s.help = uint32(m.number)
		case metadataUnitRef:
			s.unit = uint32(m.number)
		default:
			m.skip(metadataType, metadataHelpRef, metadataUnitRef)
		}
	}
	return m.err
}

func (t *symbolTable) checkMetadata(s *seriesMetadata) error {
	if last := max(s.help, s.unit); last > 0 && int(last) >= len(t.symbols) {
		return t.outOfRange(last)
	}
	return nil
}

// isNews reports whether s says anything that the request has not just said. It
// spares the database a call for each series of a metric.
func (t *symbolTable) isNews(s *seriesMetadata) bool {
	known := &t.symbols[s.metric].described
	if s.description == *known || s.description == (description{native: s.native}) {
		return false
	}
	*known = s.description
	return true
}

// seriesMetadata stores what a 2.0 entry says of its metric, under the family's name.
func (d *decoderV2) seriesMetadata(e *entry) {
	s := &e.metadata
	text := func(ref uint32) []byte {
		if ref == 0 {
			return nil
		}
		return d.symbols.texts[ref]
	}
	family, help, unit := d.symbols.texts[s.metric], text(s.help), text(s.unit)
	if !s.native {
		family = metricTypes[s.kind].familyOf(family)
	}
	if err := d.symbols.expand(len(family) + len(help) + len(unit)); err != nil {
		d.refuse(e, err)
		return
	}
	d.setMetadata(family, s.kind, help, unit)
}
