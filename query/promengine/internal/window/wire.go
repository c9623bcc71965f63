package window

import (
	"encoding/binary"

	"github.com/halitedb/halite/tsdb/wire"
)

// AppendTo adds the grid's wire form.
func (g Grid) AppendTo(dst []byte) []byte {
	return wire.AppendInt(binary.AppendVarint(binary.AppendVarint(dst, g.Start), g.Step), g.Len)
}

// DecodeGrid undoes AppendTo, for a grid of 1 to MaxSteps steps.
func DecodeGrid(d *wire.Decoder) Grid {
	g := Grid{Start: d.Varint(), Step: d.Varint(), Len: d.Int(MaxSteps)}
	if g.Step <= 0 || g.Len == 0 {
		d.Fail()
	}
	return g
}

// AppendTo adds the call's wire form.
func (c *Call) AppendTo(dst []byte) []byte {
	dst = c.Grid.AppendTo(wire.AppendFloat(wire.AppendText(dst, c.Function.name), c.Param))
	return binary.AppendVarint(binary.AppendVarint(dst, c.Offset), c.Width)
}

// DecodeCall undoes AppendTo.
func DecodeCall(d *wire.Decoder) Call {
	c := Call{Function: functionNamed(d.Text()), Param: d.Float(), Grid: DecodeGrid(d), Offset: d.Varint(), Width: d.Varint()}
	if c.Function == nil {
		d.Fail()
	}
	return c
}

func functionNamed(name string) *Function {
	switch name {
	case Latest.name:
		return Latest
	case Timestamp.name:
		return Timestamp
	}
	return RangeFunction(name)
}
