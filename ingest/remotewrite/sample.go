package remotewrite

import "encoding/binary"

// The fields of a Sample.
const (
	sampleValue = 1<<3 | fixed64
	sampleTime  = 2<<3 | varint
	sampleStart = 3<<3 | varint // 2.0 only
)

// A usual sample has its value, unless that is zero, and then a time between
// 1971 and 2109, which is a varint of six bytes. These are the sizes of the two
// fields, and of the tag and length before them.
const (
	valueSize  = 1 + 8
	timeSize   = 1 + 6
	headerSize = 2
)

// decodeSample returns the time, the value's bits and the start timestamp from a Sample message.
func decodeSample(data []byte) (t int64, bits uint64, start int64, err error) {
	m := message{rest: data}
	for m.next() {
		switch m.tag {
		case sampleValue:
			bits = m.number
		case sampleTime:
			t = int64(m.number)
		case sampleStart:
			start = int64(m.number)
		default:
			m.skip(sampleValue, sampleTime, sampleStart)
		}
	}
	return t, bits, start, m.err
}

// usualSample decodes the field that fields start with, if it is a usual
// sample. Otherwise size is zero.
func usualSample(fields []byte) (t int64, bits uint64, size int) {
	switch {
	case startsWithSample(fields, valueSize+timeSize) && tag(fields[headerSize]) == sampleValue:
		bits, size = binary.LittleEndian.Uint64(fields[headerSize+1:]), headerSize+valueSize+timeSize
	case startsWithSample(fields, timeSize):
		size = headerSize + timeSize
	default:
		return 0, 0, 0
	}
	v := binary.LittleEndian.Uint64(fields[size-8:]) >> 8
	if v&0x80_8080_8080_80ff != 0x00_8080_8080_8000|uint64(sampleTime) { // only the sixth byte ends the varint
		return 0, 0, 0
	}
	v >>= 8
	v = v&0x007f_007f_007f | v&0x7f00_7f00_7f00>>1
	return int64(v&0x3fff | v>>16&0x3fff<<14 | v>>32<<28), bits, size
}

// trimSamples returns an entry less what look like usual samples at its end.
// What it cuts off is a whole number of sample fields.
func trimSamples(entry []byte) []byte {
	const long, short = headerSize + valueSize + timeSize, headerSize + timeSize
	for n := len(entry); n >= long && tag(entry[n-timeSize]) == sampleTime; n = len(entry) {
		switch {
		case startsWithSample(entry[n-long:], long-headerSize):
			entry = entry[:n-long]
		case startsWithSample(entry[n-short:], short-headerSize):
			entry = entry[:n-short]
		default:
			return entry
		}
	}
	return entry
}

// startsWithSample reports whether the first field is a sample of that size.
func startsWithSample(fields []byte, size int) bool {
	return len(fields) >= headerSize+size && tag(fields[0]) == seriesSample && int(fields[1]) == size
}
