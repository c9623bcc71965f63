package tsdb

import (
	"hash/maphash"
	"unsafe"
)

// Door is a way in for samples. Equal bytes that come through two doors may mean
// different series, so each door has its own fingerprints.
type Door uint8

// The doors.
const (
	DoorRemoteWrite Door = iota
	DoorRemoteWrite2
	DoorTelnet
	DoorJSON
	DoorImport
	DoorSelfScrape
)

// Fingerprint stands in, in memory only, for the bytes that spell a series at
// some door, so that a known series is found without parsing its labels.
type Fingerprint [2]uint64

// fingerprintSeeds are secret, so that nobody can craft two series that collide.
var fingerprintSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// FingerprintOf hashes raw, which must determine the series' whole label set. It
// gives different results in different processes.
func FingerprintOf(door Door, raw []byte) Fingerprint {
	// Comparable hashes a string in one pass, where Bytes takes 128 bytes at a time.
	text := unsafe.String(unsafe.SliceData(raw), len(raw))
	return Fingerprint{maphash.Comparable(fingerprintSeeds[0], text), maphash.Comparable(fingerprintSeeds[1], text) + uint64(door)}
}
