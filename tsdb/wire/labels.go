//go:build !slicelabels && !dedupelabels

package wire

import (
	"unsafe"

	"github.com/prometheus/prometheus/model/labels"
)

// Under the default build tags a labels.Labels is one string, and that string is
// its wire form. So a label set is sent with one copy, and received with none.

// longField begins a length of three bytes within that string.
const longField = 255

// AppendLabels adds a label set.
func AppendLabels(dst []byte, set labels.Labels) []byte {
	return AppendText(dst, *(*string)(unsafe.Pointer(&set)))
}

// Labels undoes AppendLabels.
func (d *Decoder) Labels() labels.Labels {
	text := d.Text()
	at, fields := 0, 0
	for ; at < len(text); fields++ {
		size := int(text[at])
		if size == longField && at+3 < len(text) {
			size = 3 + (int(text[at+1]) | int(text[at+2])<<8 | int(text[at+3])<<16)
		}
		at += 1 + size
	}
	if at != len(text) || fields%2 != 0 {
		d.Fail()
		return labels.EmptyLabels()
	}
	return *(*labels.Labels)(unsafe.Pointer(&text))
}
