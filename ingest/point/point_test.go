package point

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore/column"
)

func FuzzParseValue(f *testing.F) {
	for _, seed := range []string{
		"", "-", "0", "-0", "+7", "007", "-0.0", "1.", ".5", "0.1", "123456789.012345", "9007199254740993.0", "1e-400", "1E+3", "1e",
		"999999999999999999", "9223372036854775807", "18446744073709551615", "0x1p3", "1_0", "NaN", "inf", "1.2.3", "--1",
	} {
		f.Add(seed)
	}
	decimal := regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		i, err := strconv.ParseInt(text, 10, 64)
		want := column.IntNumber(i)
		if strings.ContainsAny(text, ".eE") {
			var f float64
			f, err = strconv.ParseFloat(text, 64)
			want = column.FloatNumber(f)
		}
		valid := err == nil && decimal.MatchString(text)
		if got, err := ParseValue([]byte(text)); valid != (err == nil) || valid && got != want {
			t.Errorf("ParseValue(%q) = %v, %v; want %v, valid %t", text, got, err, want, valid)
		}
	})
}

func FuzzParseTimestamp(f *testing.F) {
	for _, seed := range []string{
		"", "0", "1", "+1", "-1", "4294967295", "4294967296", "9999999999999", "10000000000000", "1717200000", "171720000x", "1717/00000",
		"1717200000.5", "1717200000.050", "1717200000.", "1717200000.1234", "1717200000000.0", "0.5", "1.-5", "00000000000000012",
	} {
		f.Add(seed)
	}
	grammar := regexp.MustCompile(`^\+?0*[1-9]\d*(\.\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, text string) {
		var want int64
		if grammar.MatchString(text) {
			n, _ := new(big.Rat).SetString(strings.TrimLeft(text, "+0"))
			if n.Cmp(big.NewRat(1<<32, 1)) < 0 {
				want = n.Mul(n, big.NewRat(1000, 1)).Num().Int64()
			} else if n.Cmp(big.NewRat(1e13, 1)) < 0 && !strings.Contains(text, ".") {
				want = n.Num().Int64()
			}
		}
		if got, err := ParseTimestamp([]byte(text)); got != want || (err == nil) != (want > 0) {
			t.Errorf("ParseTimestamp(%q) = %d, %v; want %d", text, got, err, want)
		}
	})
}

func FuzzParseLine(f *testing.F) {
	for _, seed := range []string{
		"", "m 1", "m 1 2", "sys.cpu.user.percent 1717200000 42.5 host=a dc=b", " m\t1717200000123  -2 a=b  a=b c= \r", "m 1 2 a=b a=c",
		"m 1 2 a", "m 1 2 a=b=c", `m 1 2 a="b"`, "long\x01metric.name 1 2", "m 1 2 城市=北京", "m 1 2 a=\xff", "m 1 2 __name__=m", "m 12x 2", "m 1 2.5x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		want, valid := plainParse(line)
		var p Point
		err := p.ParseLine([]byte(line))
		got := parsed{time: p.Time, value: p.Value}
		if err == nil {
			labels, labelsErr := LineLabels(nil, &p)
			for _, l := range labels {
				got.pairs = append(got.pairs, string(l.Name)+"="+string(l.Value))
			}
			slices.Sort(got.pairs)
			err = labelsErr
		}
		if valid != (err == nil) || valid && (got.time != want.time || got.value != want.value || !slices.Equal(got.pairs, want.pairs)) {
			t.Errorf("%q gives %v, %v; want %v, valid %t", line, got, err, want, valid)
		}
	})
}

type parsed struct {
	pairs []string
	time  int64
	value column.Number
}

// plainParse states the rules for a line with no thought of speed.
func plainParse(line string) (p parsed, valid bool) {
	fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r", r) })
	if all := strings.Join(fields, ""); len(fields) < 3 || !utf8.ValidString(line) ||
		strings.Contains(all, `"`) || strings.ContainsFunc(all, unicode.IsControl) {
		return p, false
	}
	tags := map[string]string{"__name__": fields[0]}
	for _, tag := range fields[3:] {
		key, value, _ := strings.Cut(tag, "=")
		if key == "" || strings.Count(tag, "=") != 1 || value != "" && tags[key] != "" && tags[key] != value {
			return p, false
		}
		if value != "" {
			tags[key] = value
		}
	}
	for key, value := range tags {
		p.pairs = append(p.pairs, key+"="+value)
	}
	slices.Sort(p.pairs)
	var timeErr, valueErr error
	p.time, timeErr = ParseTimestamp([]byte(fields[1]))
	p.value, valueErr = ParseValue([]byte(fields[2]))
	return p, timeErr == nil && valueErr == nil
}

func TestParseLineDoesNotAllocate(t *testing.T) {
	for _, text := range []string{"m 1717200000 42 a=b", "m 1717200000.5 0.12345678901234567 a=b", "m 1717200000000 -1.5e3"} {
		line := []byte(text)
		var p Point
		if n := testing.AllocsPerRun(10, func() { _ = p.ParseLine(line) }); n != 0 {
			t.Errorf("%q takes %v allocations", text, n)
		}
	}
}
