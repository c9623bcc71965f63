package thrift

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTables(t *testing.T) {
	eachDialect(t, func(c client) {
		c.want("", "createTable", "new", list{st{"a:"}, st{"b", 7, "snappy", true, "rowcol", 0, 0, false, 60}})
		c.want("[new own t]", "getTableNames")
		c.want("{a:=(1=a: 2=3 3=NONE 4=false 5=NONE 6=0 7=0 8=false 9=2147483647) b:=(1=b: 2=7 3=SNAPPY 4=true 5=ROWCOL 6=0 7=0 8=true 9=60)}",
			"getColumnDescriptors", "new")
		c.wantError("AlreadyExists", "new", "createTable", "new", list{st{"a"}})
		c.wantError("IllegalArgument", "COMPRESSION", "createTable", "bad", list{st{"a", 1, "LZO"}})
		c.wantError("IllegalArgument", "needs a column family", "createTable", "bad", list{})

		c.wantError("IOError", "TableNotDisabledException", "deleteTable", "new")
		c.want("", "disableTable", "new")
		c.want("false", "isTableEnabled", "new")
		c.wantError("IOError", "TableNotEnabledException", "getRow", "new", "r")
		c.want("", "enableTable", "new")
		c.want("true", "isTableEnabled", "new")
		c.want("", "compact", "new")
		c.want("", "disableTable", "new")
		c.want("", "deleteTable", "new")
		c.wantError("IOError", "TableNotFoundException", "isTableEnabled", "new")
		c.want("[]", "getTableRegions", "new")

		require.Regexp(c.t, `^\[\(1= 2=m 3=1 4=t,,1 5=1 6=127.0.0.1 7=\d+\) \(1=m 2= 3=2 4=t,m,2 .*\)\]$`, c.call("getTableRegions", "t"))
		c.want("", "majorCompact", "t,m,2")
		c.wantError("IOError", "belongs to the server", "disableTable", "own")
		c.wantError("IOError", "belongs to the server", "mutateRow", "own", "r", list{put("f:a", "1")})
	})
}

func TestReads(t *testing.T) {
	eachDialect(t, func(c client) {
		c.want("", "mutateRowTs", "t", "r", list{put("f:a", "old"), put("g:", "")}, int64(10), attrs{})
		c.want("", "mutateRowsTs", "t", list{st{"r", list{put("f:a", "new")}}, st{"s", list{put("f:a:b", "x")}}}, int64(20))
		const r, oldR, s = "(1=r 2={f:a=(1=new 2=20) g:=(1= 2=10)})", "(1=r 2={f:a=(1=old 2=10) g:=(1= 2=10)})", "(1=s 2={f:a:b=(1=x 2=20)})"

		c.want("["+r+"]", "getRow", "t", "r")
		c.want("["+oldR+"]", "getRowTs", "t", "r", int64(20))
		c.want("[]", "getRowTs", "t", "r", int64(0))
		c.want("[]", "getRow", "t", "absent")
		c.want("["+r+"]", "getRowWithColumns", "t", "r", list{})
		c.want("[(1=r 2={g:=(1= 2=10)})]", "getRowWithColumns", "t", "r", list{"g", "f:"})
		c.want("[(1=r 2={f:a=(1=old 2=10)})]", "getRowWithColumnsTs", "t", "r", list{"f:a"}, int64(11))
		c.want("["+s+" "+r+"]", "getRows", "t", list{"s", "absent", "r"})
		c.want("["+oldR+"]", "getRowsTs", "t", list{"s", "r"}, int64(20))
		c.want("["+s+"]", "getRowsWithColumns", "t", list{"s", "r"}, list{"f:a:b"})
		c.want("["+s+" "+r+"]", "getRowsWithColumnsTs", "t", list{"s", "r"}, nil, int64(21))
		c.want("[(1=new 2=20)]", "get", "t", "r", "f:a")
		c.want("[(1=new 2=20) (1=old 2=10)]", "getVer", "t", "r", "f:a", math.MaxInt32)
		c.want("[(1=old 2=10)]", "getVerTs", "t", "r", "f:a", int64(20), 5)
		c.want("[]", "get", "t", "r", "f:absent")

		c.wantError("IOError", "NoSuchColumnFamilyException", "get", "t", "r", "x:a")
		c.wantError("IOError", "at least 1", "getVer", "t", "r", "f:a", 0)
		c.wantError("IOError", "negative", "getRowTs", "t", "r", int64(-1))
	})
}

func TestPutsAndDeletes(t *testing.T) {
	eachDialect(t, func(c client) {
		c.want("", "mutateRows", "t", list{st{"r", list{put("f:a", "1"), del("f"), put("f:b", "2"), put("f:c", "3"), del("f:c"), st{nil, "g:a"}}}})
		const row = "[(1=r 2={f:b=(1=2 2=1000) g:a=(1= 2=1000)})]"
		c.want(row, "getRow", "t", "r")

		c.wantError("IOError", "NoSuchColumnFamilyException", "mutateRow", "t", "r", list{del("f"), put("x:a", "1")})
		c.wantError("IllegalArgument", "family:qualifier", "mutateRow", "t", "r", list{del("f"), put("f", "1")})
		c.wantError("IllegalArgument", "names no family", "mutateRow", "t", "r", list{del("")})
		c.wantError("IOError", "names no family", "deleteAll", "t", "r", ":b")
		c.wantError("IOError", "timestamp is missing", "deleteAllRowTs", "t", "r")
		c.wantError("IllegalArgument", "negative", "mutateRowTs", "t", "r", list{del("f")}, int64(-1))
		c.wantError("IllegalArgument", "_ttl", "mutateRow", "t", "r", list{del("f")}, attrs{"_ttl": "1"})
		c.want("", "mutateRows", "t", list{st{"r", list{}}})
		c.want(row, "getRow", "t", "r")

		for _, at := range []int64{10, 20, math.MaxInt64} {
			c.want("", "mutateRowTs", "t", "v", list{put("f:a", "x")}, at)
		}
		c.want("", "deleteAllTs", "t", "v", "f:a", int64(10))
		c.want("[(1=x 2=1000) (1=x 2=20)]", "getVer", "t", "v", "f:a", 3)
		c.want("", "deleteAllRowTs", "t", "v", int64(20))
		c.want("[(1=x 2=1000)]", "getVer", "t", "v", "f:a", 3)
		c.want("", "deleteAllRow", "t", "v")
		c.want("", "deleteAll", "t", "r", "g")
		c.want("[(1=r 2={f:b=(1=2 2=1000)})]", "getRows", "t", list{"r", "v"})
	})
}

func TestWritesThatRead(t *testing.T) {
	eachDialect(t, func(c client) {
		c.want("5", "atomicIncrement", "t", "r", "f:n", int64(5))
		c.want("", "increment", st{"t", "r", "f:n", int64(-7)})
		c.want("", "incrementRows", list{st{"t", "r", "f:n", int64(10)}, st{"t", "r", "f:n", int64(100)}})
		c.want("108", "atomicIncrement", "t", "r", "f:n", int64(0))
		c.wantError("IllegalArgument", "overflows", "atomicIncrement", "t", "r", "f:n", int64(math.MaxInt64))

		c.want("[(1=a 2=1000)]", "append", st{"t", "r", list{"f:s"}, list{"a"}})
		c.want("[(1=ab 2=1000) (1=c 2=1000)]", "append", st{"t", "r", list{"f:s", "g:s"}, list{"b", "c"}})
		c.wantError("IOError", "1 values to 2 columns", "append", st{"t", "r", list{"f:s", "g:s"}, list{"b"}})

		c.want("false", "checkAndPut", "t", "r", "f:c", nil, "", put("f:c", "never"))
		c.want("true", "checkAndPut", "t", "r", "f:c", nil, nil, put("f:c", ""))
		c.want("false", "checkAndPut", "t", "r", "f:c", nil, nil, put("f:c", "never"))
		c.want("true", "checkAndPut", "t", "r", "f:c", nil, "", put("f:c", "1"))
		c.want("false", "checkAndPut", "t", "r", "f:c", nil, "2", put("f:c", "never"))
		c.want("[(1=1 2=1000)]", "get", "t", "r", "f:c")
	})
}

var rowKey = regexp.MustCompile(`\(1=(\w+) [23]=[\[{]`)

// pages reads a scanner to its end, and returns the row keys of each page.
func (c client) pages(id, size int) string {
	var pages []string
	for {
		var keys []string
		reply := c.call("scannerGetList", id, size)
		if reply == "[]" {
			c.want("", "scannerClose", id)
			return strings.Join(pages, " | ")
		}
		for _, match := range rowKey.FindAllStringSubmatch(reply, -1) {
			keys = append(keys, match[1])
		}
		require.NotEmpty(c.t, keys, "%.200s", reply)
		pages = append(pages, strings.Join(keys, " "))
	}
}

func TestScans(t *testing.T) {
	eachDialect(t, func(c client) {
		c.want("", "mutateRowTs", "t", "a", list{put("f:1", "x"), put("f:2", "y"), put("g:1", "z")}, int64(10))
		for _, row := range []string{"b", "ba", "n", "z"} {
			c.want("", "mutateRowTs", "t", row, list{put("f:1", row)}, int64(20))
		}
		f := func(want, name string, args ...any) {
			c.t.Helper()
			require.Equal(c.t, want, c.pages(c.open(name, append(st{"t"}, args...)...), 2), "%s%v", name, args)
		}
		f("a b | ba n | z", "scannerOpenWithScan", st{})
		f("b ba | n", "scannerOpenWithScan", st{"b", "z"})
		f("z n | ba", "scannerOpenWithScan", st{"z", "b", 8: true})
		f("z n | ba b | a", "scannerOpenWithScan", st{"", 8: true, 9: false})
		f("a", "scannerOpenWithScan", st{2: int64(20)})
		f("a", "scannerOpenWithScan", st{3: list{"g"}})
		f("a a | a b", "scannerOpenWithScan", st{1: "ba", 6: 1})
		f("b ba", "scannerOpenWithScan", st{5: "ValueFilter(=, 'binaryprefix:b')"})
		f("n z", "scannerOpen", "c", list{"f"})
		f("a", "scannerOpenTs", "", list{}, int64(11))
		f("b ba", "scannerOpenWithStop", "b", "n", list{})
		f("", "scannerOpenWithStopTs", "b", "n", list{}, int64(20))
		f("b ba", "scannerOpenWithPrefix", "b", list{})

		id := c.open("scannerOpenWithScan", "t", st{6: 2, 7: true})
		c.want("[(1=a 3=[(1=f:1 2=(1=x 2=10)) (1=f:2 2=(1=y 2=10))])]", "scannerGet", id)
		c.wantError("IllegalArgument", "at least 1", "scannerGetList", id, 0)
		c.want("[(1=a 3=[(1=g:1 2=(1=z 2=10))])]", "scannerGet", id)
		c.want("", "scannerClose", id)
		c.wantError("IllegalArgument", "no scanner", "scannerGet", id)
		c.wantError("IllegalArgument", "no scanner", "scannerClose", id)
		c.wantError("IOError", "Nonsense", "scannerOpenWithScan", "t", st{5: "Nonsense()"})
	})
}

func TestScanOfManyRowsMatchesGets(t *testing.T) {
	dial, _ := serve(t, newService(t))
	c := dialect{}.client(t, dial())
	var batches, keys list
	for row := range 300 {
		var puts list
		for column := range 1 + row*row%97 {
			puts = append(puts, put(fmt.Sprint("f:", column), strings.Repeat(fmt.Sprint(row), column)))
		}
		keys = append(keys, fmt.Sprintf("%03d", row))
		batches = append(batches, st{keys[row], puts})
	}
	c.want("", "mutateRows", "t", batches)
	c.want(c.call("getRows", "t", keys), "scannerGetList", c.open("scannerOpen", "t"), math.MaxInt32)
}

func BenchmarkScan(b *testing.B) {
	const rows, columns = 1000, 10
	dial, _ := serve(b, newService(b))
	c := dialect{}.client(b, dial())
	var batches, puts list
	for column := range columns {
		puts = append(puts, put(fmt.Sprint("f:", column), strings.Repeat("v", 100)))
	}
	for row := range rows {
		batches = append(batches, st{fmt.Sprint(row), puts})
	}
	c.want("", "mutateRows", "t", batches)
	for b.Loop() {
		id := c.open("scannerOpen", "t")
		check(c.send("scannerGetList", st{id, rows}))
		_, _, _, err := c.p.ReadMessageBegin(background)
		check(err)
		check(c.p.Skip(background, kindOf(st{})))
		c.want("", "scannerClose", id)
	}
	b.ReportMetric(float64(b.N*rows*columns)/b.Elapsed().Seconds(), "cells/s")
}
