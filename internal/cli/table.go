package cli

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
)

// Table is the wide-column table that a command works on.
type Table struct {
	Env
	Service service.Service
	Name    string
}

// Timestamp is a Time in which a whole number is a cell's timestamp as it stands.
type Timestamp struct{ Time }

// UnmarshalText reads a timestamp, or else a Time.
func (t *Timestamp) UnmarshalText(text []byte) error {
	if n, err := strconv.ParseUint(string(text), 10, 63); err == nil {
		t.Time = Time{int64(n), true}
		return nil
	}
	return t.Time.UnmarshalText(text)
}

// TableSelection is some cells of some rows. The zero value is all of them.
type TableSelection struct {
	StartRow, StopRow, Prefix string
	Column                    []string
	Filter                    string
	Start, End                Timestamp
}

func (s TableSelection) scan() (scan service.Scan, _ error) {
	all, keys := column.AllTime(), colstore.KeyRange{Start: unescape(s.StartRow), End: unescape(s.StopRow)}
	times := column.Span{From: s.Start.or(all.From), To: s.End.or(all.To)}
	switch {
	case times.IsEmpty():
		return scan, fmt.Errorf("--end (%d) is before --start (%d)", times.To, times.From)
	case s.Prefix != "" && s.StartRow+s.StopRow != "":
		return scan, errors.New("give either --prefix, or --start-row and --stop-row")
	case !keys.Contains(keys.Start):
		return scan, fmt.Errorf("--stop-row %q is not after --start-row %q", keys.End, keys.Start)
	case s.Prefix != "":
		keys = colstore.Prefix(unescape(s.Prefix))
	}
	scan.Ranges, scan.Times, scan.Filter, scan.Uncached = []colstore.KeyRange{keys}, &times, s.Filter, true
	for _, name := range s.Column {
		scan.Columns = append(scan.Columns, service.ParseColumns(unescape(name)))
	}
	return scan, nil
}

// withoutValues spares the network the values of a scan that needs none.
func withoutValues(scan service.Scan) service.Scan {
	scan.Filter = cmp.Or(scan.Filter, "KeyOnlyFilter()")
	return scan
}

var escapedByte = regexp.MustCompile(`\\x[[:xdigit:]]{2}`)

// unescape reads \xNN as a byte, the way the shell prints keys.
func unescape(text string) []byte {
	return escapedByte.ReplaceAllFunc([]byte(text), func(escape []byte) []byte {
		b, _ := hex.AppendDecode(nil, escape[2:]) // the pattern has checked the digits
		return b
	})
}

func (t Table) describe(ctx context.Context) (colstore.TableSchema, error) {
	description, err := t.Service.Outline(ctx, t.Name)
	if err != nil && !errors.Is(err, colstore.ErrNoTable) && ctx.Err() == nil {
		err = withServerHint(err)
	}
	return description.Schema, err
}
