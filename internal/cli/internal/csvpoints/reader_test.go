package csvpoints

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/internal/fuzzkit"
	"github.com/halitedb/halite/internal/textfile"
)

// read returns a line for each point or fault.
func read(text string, o Options) string {
	table := o.FindTable(textfile.NewLines(strings.NewReader(text), 1<<20))
	if table == nil {
		return "no header"
	}
	r, line, err := NewReader(table, o)
	if err != nil {
		return fmt.Sprintf("refused at %d: %v", line, err)
	}
	var out []string
	for p := range r.Points {
		var value any = int64(p.Value.Bits)
		if p.Value.Kind == column.Float {
			value = math.Float64frombits(p.Value.Bits)
		}
		if p.Err != nil {
			out = append(out, fmt.Sprintf("%d: %v", p.Line, p.Err))
		} else {
			out = append(out, fmt.Sprintf("%s %s %v", p.Series.StringNoSpace(), time.UnixMilli(p.Time).UTC().Format("2006-01-02T15:04:05.999"), value))
		}
	}
	return strings.NewReplacer(`__name__=`, "", `"`, "").Replace(strings.Join(out, "\n"))
}

func TestTimes(t *testing.T) {
	f := func(text string, o Options, want string) {
		t.Helper()
		require.Contains(t, read("time;m\n"+text+";1", o), want)
	}
	for _, text := range []string{
		"2026-01-15T13:04:00Z", "2026-01-15 14:04+01:00", "2026/1/15 13:04", "15.01.2026 13:04", "1/15/26 1:04 PM", "15/01/2026, 13:04:00",
		"15-Jan-26 13:04", "January 15th, 2026 at 1:04 p.m.", "Thu, 15 Jan 2026 08:04:00 -0500", "Thu Jan 15 13:04:00 UTC 2026", "15/Jan/2026:13:04:00 +0000",
		"20260115130400", "1768482240", "1768482240000", "1768482240000000000", "1,768,482,240", "1768482240.0", "1.768482240E+09",
	} {
		f(text, Options{}, "{m} 2026-01-15T13:04:00 1")
	}
	f("01/02/2026", Options{}, `refused at 2: the time "01/02/2026" may begin with the day or the month`)
	f("01/02/2026", Options{DateOrder: "dmy"}, "2026-02-01T")
	f("01/02/2026;1\n01/13/2026", Options{}, "2026-01-02T")
	f("26-01-15", Options{}, "--date-order=ymd")
	f("2026-02-30", Options{}, "no such day")
	f("2026-01-15 12:30 AM", Options{}, "T00:30")
	f("2026-01-15 12:30 CET", Options{}, "--timezone")
	f("46037.5", Options{}, "day number")
	f("1.77E+09", Options{}, "lost digits")
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	f("2026-07-01 12:00", Options{Zone: berlin}, "T10:00")
	f("2026-10-25 02:30", Options{Zone: berlin}, "came twice")
	f("2026-10-25 02:30 CET", Options{Zone: berlin}, "T01:30")
	f("2026-03-29 02:30", Options{Zone: berlin}, "never came")
}

func TestNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"1,5": " 1.5", "1.234,5": " 1234.5", "1,234.5": " 1234.5", "1\u202f234,5": " 1234.5", "1'234.5": " 1234.5", "12,34,567": " 1234567",
		"−2": " -2", "2.5-": " -2.5", "-inf": " -Inf", "(2.5)": " -2.5", "1,5E+02": " 150", "0,125": " 0.125", "9007199254740993": " 9007199254740993",
		"1.234": "--decimal", "1,234": "--decimal", "45%": "remove any unit", "12 ms": "remove any unit",
		"1.234\n2026-01-01;0,5": " 1234\n", "0.5\n2026-01-01;0,5": "3: in column m: 0,5 does not fit",
	} {
		require.Contains(t, read("time;m\n2026-01-01;"+text, Options{}), want, text)
	}
	require.Contains(t, read("time;m\n2026-01-01;1,234", Options{Decimal: "comma"}), " 1.234")
}

func TestShapes(t *testing.T) {
	f := func(text string, o Options, want string) {
		t.Helper()
		require.Regexp(t, "^"+want+"$", strings.ReplaceAll(read(strings.ReplaceAll(text, "@", "2026-01-01"), o), "2026-01-01T00:00:00 ", ""))
	}
	f("Time,Host Name,CPU,memFree\n@,10.0.0.1,1.234,N/A\n@,b,x,2", Options{}, "{cpu,host_name=10.0.0.1} 1.234\n3: in column CPU: x is not a number\n{memFree,host_name=b} 2")
	f("time,CPU\n@,1", Options{Metric: "sys", KeepCase: true}, "{sys.CPU} 1")
	f("time,value\n@,1", Options{}, "refused at 1: .*--metric")
	f(",when,value,junk\n0,@,1,x", Options{Metric: "m", TimeColumn: "When", SkipColumns: []string{"junk"}}, "{m} 1")
	f("time,core,idle\n@,0,5\n@,1,6", Options{}, "refused at 3: line 2 has the same time.*")
	f("time,core,idle\n@,0,5\n@,1,6", Options{TagColumns: []string{"core"}}, "{idle,core=0} 5\n{idle,core=1} 6")
	f("name\tts\tvalue\ttags\nm\t@\t1\t{a=\"x y\", b=2}\nm\t@\t1\ta=1 b\nm\t@\t1\ta=1;a=2", Options{}, "{m,a=x y,b=2} 1\n3: the tags .*\n4: the tag a is both 1 and 2")
	f("metric,time,value,a\nm,@,1,\"x\ny\"\nm,@,2,\"z\nm,@,3\n#m,@,4,z\nm,@,5,\xfc\nm,@,6,\n", Options{},
		`{m,a=x\\ny} 1`+"\n4: a quote.*\n5: the header has 4 cells and this row 3.*\n6: this may be a row or a comment.*\n7: .*UTF-8.*\n{m} 6")
	f("time,a,m\n@,x\x00,1", Options{}, "2: .*control character")
	f("time,m,M\n@,1,2", Options{}, "refused at 1: two columns.*")
	f("time (CET),m\n@,1", Options{}, "refused at 1: .*--timezone.*")
	f("time,m\n@\n@,1,2", Options{}, "2: .* this row 1; a cell is missing.*\n3: .* this row 3; .*needs quotes")

	f("time,core,die,idle\n@,0,0,5\n@,0,1,6", Options{TagColumns: []string{"core"}}, "refused at 3: line 2 has the same time.*")
	f("time,a,b\n@,1,\n@,,2", Options{}, "{a} 1\n{b} 2")
	f("metric,time,value\nm,@,1\nm,@ 00:00,2\nm,@,1.0\nn,@,3", Options{}, "{m} 1\n3: line 2 has the same time.*seconds.*\n{m} 1\n{n} 3")
	f("time,m\n@,1\n@,2", Options{TagColumns: []string{""}}, "{m} 1\n{m} 2")

	for _, date := range []string{"@", "@ 10:00 CET", "15.01.2026", "1/15/26", "Jan 15 2026"} {
		f("time,created,v\n@,"+date+",1", Options{}, "refused at 1: the column .created. holds times.*--skip-column.*")
	}
	f("time,metric,value,updated_at\n@,m,1,1768482240", Options{}, "refused at 1: .*--skip-column.*")
	f("time,created,v\n@,@,1", Options{TagColumns: []string{"created"}}, "{v,created=2026-01-01} 1")
	f("time,metric,value,version,id\n@,m,1,1.2.10,1768482240", Options{}, "{m,id=1768482240,version=1.2.10} 1")

	f("Start Time,response_time\n@,5", Options{}, "{response_time} 5")
	f(",eventTimestamp,metric,value\n0,1767225600,cpu_time,5", Options{}, "{cpu_time} 5")
	f("Start Date,Start Time,m\n@,00:00,5", Options{}, "{m} 5")
	f("Start Time,End Time,m\n@,@,5", Options{}, "refused at 1: .*--skip-column")
}

func TestZoneColumn(t *testing.T) {
	for zone, want := range map[string]string{
		"Europe/Berlin": "{m} 2026-07-01T10:00", "+02:00": "T10:00", "2": "T10:00", "UTC+2": "T10:00", "-0330": "T15:30", "5.5": "T06:30", "utc": "T12:00",
		"-300": "no place", "3600": "no place", "Mars": "no place", "Local": "no place", "CEST": "--timezone", "": "has no zone",
	} {
		for _, heading := range []string{"Time Zone", "tz", "utc_offset"} {
			require.Contains(t, read("time (local),"+heading+",m\n2026-07-01 12:00,"+zone+",1", Options{}), want, zone)
		}
	}
	require.Equal(t, "{m} 2026-07-01T11:00:00 1\n{m} 2026-07-01T10:00:00 2\n{m} 2026-07-01T12:00:00 3",
		read("time,tz,m\n2026-07-01 12:00,1,1\n2026-07-01 12:00,2,2\n2026-07-01 12:00Z,2,3", Options{}))
	require.Equal(t, "{m,tz=2} 2026-07-01T12:00:00 1", read("time_utc,tz,m\n2026-07-01 12:00,2,1", Options{}))
}

func TestLedgerKeepsTheFirstSamplesAndTheLatest(t *testing.T) {
	const n = 3*pageSamples + 1
	var l ledger
	for i := 1; i <= n; i++ {
		l.enter(&Point{Line: i, Time: int64(i)})
	}
	for _, line := range []int{1, pageSamples, n - pageSamples, n} {
		require.Equal(t, line, l.enter(&Point{Time: int64(line), Value: column.FloatNumber(1)}))
	}
	require.LessOrEqual(t, len(l.first)+len(l.previous)+len(l.latest), 3*pageSamples)
}

func FuzzReader(f *testing.F) {
	seeds := []string{
		"title\nDate;Time;m;tags\n15.01.26;1:04 PM +01:00;\"1.234,5\";a=b\n",
		"metric,timestamp,value,host\nm,2026-01-02 10:00:00,1234.5,a\nm,2026-01-02T10:00:00.5Z,-1e3,b\n",
		"sep=,\nTime (Europe/Paris),a,b\n3/29/2026 2:30 AM,5%,$4\n46024.5,NaN,\n1767348000500,1,2\n",
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		require.Equal(t, read(text, Options{}), read(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), Options{}))
	})
}
