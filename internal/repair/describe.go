package repair

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/halitedb/halite/colstore"
)

func describe(report *colstore.Report) string {
	var b strings.Builder
	for _, d := range report.Damage {
		if d.Missing {
			fmt.Fprintf(&b, "%s is missing\n", d.File)
		} else {
			fmt.Fprintf(&b, "%s is damaged at offset %d: %v\n", d.File, d.Offset, d.Cause)
		}
		for _, h := range d.Holdings {
			fmt.Fprintf(&b, "  holds %s\n", describeHolding(h))
		}
		if d.SoundUntil != 0 {
			fmt.Fprintf(&b, "  holds writes to any table; the last sound one was made at %s\n", describeTime(d.SoundUntil))
		}
		for _, name := range d.LaterLogs {
			fmt.Fprintf(&b, "  %s cannot be replayed without it\n", name)
		}
	}
	if report.TornLog != "" {
		fmt.Fprintf(&b, "%s ends in a torn write at offset %d, as is usual after a crash; the server drops it\n", report.TornLog, report.TornAt)
	}
	if len(report.Damage) == 0 {
		fmt.Fprintf(&b, "All %d files are sound.\n", report.Files)
	}
	return b.String()
}

func describeRepair(report *colstore.Report, asidePath string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\nRepaired. The files that were taken out are in %s.\n", asidePath)
	for _, d := range report.Damage {
		for _, h := range d.Holdings {
			fmt.Fprintf(&b, "Lost: what %s held of %s\n", d.File, describeHolding(h))
		}
		if d.Kind == colstore.LogFile {
			// Logs come last in a report, and the first takes the others with it.
			fmt.Fprintf(&b, "Lost: all writes from offset %d of %s on", d.Offset, strings.Join(append([]string{d.File}, d.LaterLogs...), ", then "))
			fmt.Fprintf(&b, "; the last one kept was made at %s\n", describeTime(d.SoundUntil))
			break
		}
	}
	b.WriteString("Older values that the lost writes replaced, and cells that they deleted, may show again.\n")
	return b.String()
}

func describeHolding(h colstore.Holding) string {
	text := fmt.Sprintf("table %s, family %s, keys from %s up to %s, times from %s to %s", h.Table, h.Family,
		describeKey(h.Keys.Start, "the first"), describeKey(h.Keys.End, "the last"), describeTime(h.Times.From), describeTime(h.Times.To))
	if h.Snapshot != "" {
		return fmt.Sprintf("snapshot %s of %s", h.Snapshot, text)
	}
	return text
}

func describeKey(key []byte, ifOpen string) string {
	if len(key) == 0 {
		return ifOpen
	}
	return fmt.Sprintf("%+q", key)
}

func describeTime(ms int64) string {
	switch ms {
	case math.MinInt64:
		return "the earliest"
	case math.MaxInt64:
		return "the latest"
	}
	return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano)
}
