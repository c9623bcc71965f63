package keys

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
)

const (
	numberSize = 8
	timeSize   = numberSize + 4
)

var errCutShort = errors.New("it is cut short")

// Decode reads all the parts of a composite key, in either direction, into targets:
// a *string, *[]byte, *int64, *uint64, *float64 or *time.Time for a part of that
// type, or nil to pass over one. Times come back in UTC.
func Decode(key []byte, targets ...any) error {
	rest, err := Cut(key, targets...)
	if err == nil && len(rest) > 0 {
		return invalid("composite key %.64q goes on after %d parts", key, len(targets))
	}
	return err
}

// Cut is [Decode] for the first parts of a key. It returns what follows them.
func Cut(key []byte, targets ...any) (rest []byte, err error) {
	rest = key
	for i, target := range targets {
		var part Part
		if part, rest, err = cutPart(rest); err == nil && target != nil {
			err = part.store(target)
		}
		if err != nil {
			return nil, invalid("part %d of composite key %.64q: %v", i+1, key, err)
		}
	}
	return rest, nil
}

func cutPart(key []byte) (p Part, rest []byte, err error) {
	if len(key) == 0 {
		return p, nil, errors.New("it is missing")
	}
	var mask byte // undoes a descending part's inversion
	if p.desc = key[0] >= 0x80; p.desc {
		mask = 0xff
	}
	size := numberSize
	switch p.kind = kind(key[0] ^ mask); p.kind {
	case stringKind, bytesKind:
		p.text, rest, err = cutText(key[1:], mask)
		return p, rest, err
	case timeKind:
		size = timeSize
	case intKind, uintKind, floatKind:
	default:
		return p, nil, fmt.Errorf("no type begins with byte %#02x", key[0])
	}
	if len(key) <= size {
		return p, nil, errCutShort
	}
	var body [timeSize]byte
	for i, b := range key[1 : 1+size] {
		body[i] = b ^ mask
	}
	p.number, p.nanos = binary.BigEndian.Uint64(body[:]), binary.BigEndian.Uint32(body[numberSize:])
	if p.nanos >= uint32(time.Second) || p.kind == floatKind && Float(p.float()).number != p.number {
		return p, nil, errors.New("no value has these bytes")
	}
	return p, key[1+size:], nil
}

func cutText(key []byte, mask byte) (text string, rest []byte, err error) {
	plain := make([]byte, 0, 64)
	for i := 0; i+1 < len(key); i++ {
		b := key[i] ^ mask
		if b == 0 {
			i++
			if next := key[i] ^ mask; next == terminator[1] {
				return string(plain), key[i+1:], nil
			} else if next != escapedZero[1] {
				return "", nil, errors.New("a zero byte in it is not escaped")
			}
		}
		plain = append(plain, b)
	}
	return "", nil, errCutShort
}

func (p Part) float() float64 {
	if p.number&signBit != 0 {
		return math.Float64frombits(p.number ^ signBit)
	}
	return math.Float64frombits(^p.number)
}

func (p Part) store(target any) error {
	switch signed := int64(p.number ^ signBit); p.kind {
	case stringKind:
		return assign(target, p.text)
	case bytesKind:
		return assign(target, []byte(p.text))
	case intKind:
		return assign(target, signed)
	case uintKind:
		return assign(target, p.number)
	case floatKind:
		return assign(target, p.float())
	default:
		return assign(target, time.Unix(signed, int64(p.nanos)).UTC())
	}
}

func assign[T any](target any, value T) error {
	pointer, ok := target.(*T)
	if !ok {
		return fmt.Errorf("it needs a %T, not a %T", pointer, target)
	}
	*pointer = value
	return nil
}
