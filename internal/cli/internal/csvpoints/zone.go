package csvpoints

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxZones bounds the cache of zones; the world has fewer.
const maxZones = 1000

var (
	// An offset of three digits is left out, since -300 may be minutes or -03:00.
	clockOffset  = regexp.MustCompile(`^(?:UTC|GMT)? ?([-+]?)(?:(\d\d?):([0-5]\d)(?::00)?|(\d\d)([0-5]\d))$`)
	hoursOffset  = regexp.MustCompile(`^(?:UTC|GMT)? ?([-+]?\d\d?(?:[.,](?:0+|50?|75))?)$`)
	abbreviation = regexp.MustCompile(`^[A-Z]{2,4}T$`)
)

// setRowZone sets the zone of the times to come, from a cell of the column of zones.
func (ts *times) setRowZone(cell string) {
	if !ts.zonePerRow || cell != ts.rowZone {
		ts.zonePerRow, ts.rowZone, ts.last = true, cell, ""
	}
}

// locate returns the place of a time, if known, and the abbreviation that its clocks
// went by, if any. named is the abbreviation within the time.
func (ts *times) locate(named string) (*time.Location, string, error) {
	switch cell := ts.rowZone; {
	case ts.zonePerRow && isMissing(cell) && ts.zone == nil:
		return nil, "", reason("has no zone in its row; fill it in, or name one with --timezone")
	case isMissing(cell):
		return ts.zone, named, nil
	case named == "" && cell != "GMT" && abbreviation.MatchString(cell):
		return ts.zone, cell, nil
	}
	if ts.known[ts.rowZone] == nil {
		zone := parseZone(ts.rowZone)
		if zone == nil {
			return nil, "", fmt.Errorf("has the zone %.40q, which is no place such as Europe/Berlin nor an offset such as +01:00", ts.rowZone)
		}
		if ts.known == nil || len(ts.known) == maxZones {
			ts.known = map[string]*time.Location{}
		}
		ts.known[ts.rowZone] = zone
	}
	return ts.known[ts.rowZone], named, nil
}

// parseZone returns nil if text is neither a place nor an offset.
func parseZone(text string) *time.Location {
	upper, hours := strings.ToUpper(strings.Replace(text, "−", "-", 1)), 0.0
	if m := clockOffset.FindStringSubmatch(upper); m != nil {
		hours = float64(atoi(m[1]+m[2]+m[4])) + float64(atoi(m[1]+m[3]+m[5]))/60
	} else if m := hoursOffset.FindStringSubmatch(upper); m != nil {
		hours, _ = strconv.ParseFloat(strings.Replace(m[1], ",", ".", 1), 64)
	} else if upper != "Z" && upper != "UTC" && upper != "GMT" {
		if zone, err := time.LoadLocation(text); err == nil && zone != time.Local {
			return zone
		}
		return nil
	}
	if math.Abs(hours) > 14 {
		return nil
	}
	return time.FixedZone(text, int(math.Round(hours*3600)))
}
