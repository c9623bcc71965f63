package workload

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
)

// A capture holds recorded series, each with at least one sample. Times are in milliseconds.
type capture struct {
	series      []recorded
	first, last int64
	interval    int64 // the usual gap between scrapes
}

type recorded struct {
	labels labels.Labels
	times  []int64
	values []float64
}

// readCapture reads a file in the format that testdata/README.md describes, gzipped if its name ends in .gz.
func readCapture(path string) (*capture, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read capture: %w", err)
	}
	defer f.Close()
	var r io.Reader = f
	if strings.HasSuffix(path, ".gz") {
		if r, err = gzip.NewReader(f); err != nil {
			return nil, fmt.Errorf("read capture %s: %w", path, err)
		}
	}
	c, err := parseCapture(r)
	if err != nil {
		return nil, fmt.Errorf("read capture %s: %w", path, err)
	}
	return c, nil
}

func parseCapture(r io.Reader) (*capture, error) {
	c := &capture{first: math.MaxInt64, last: math.MinInt64}
	var gaps []int64
	seen := map[string]bool{}
	for lines, n := json.NewDecoder(r), 1; ; n++ {
		s, err := parseRecorded(lines)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("series %d: %w", n, err)
		}
		name := s.labels.String()
		if seen[name] {
			return nil, fmt.Errorf("series %d: %s occurs twice", n, name)
		}
		seen[name] = true
		if len(s.times) == 0 {
			continue
		}
		first, last := s.times[0], s.times[len(s.times)-1]
		c.series, c.first, c.last = append(c.series, s), min(c.first, first), max(c.last, last)
		if len(s.times) > 1 {
			gaps = append(gaps, (last-first)/int64(len(s.times)-1))
		}
	}
	if len(gaps) == 0 {
		return nil, errors.New("no series has two finite values")
	}
	slices.Sort(gaps)
	c.interval = gaps[len(gaps)/2]
	return c, nil
}

// parseRecorded leaves out NaN and infinite values, which not every peer keeps.
func parseRecorded(lines *json.Decoder) (recorded, error) {
	var line struct {
		Metric     map[string]string
		Timestamps []int64
		Values     []string
	}
	if err := lines.Decode(&line); err != nil {
		return recorded{}, err
	}
	if line.Metric["__name__"] == "" {
		return recorded{}, errors.New(`"metric" has no __name__`)
	}
	if len(line.Timestamps) != len(line.Values) {
		return recorded{}, fmt.Errorf("%d timestamps but %d values", len(line.Timestamps), len(line.Values))
	}
	s := recorded{labels: labels.FromMap(line.Metric).WithoutEmpty()}
	previous := int64(-1)
	for i, t := range line.Timestamps {
		if t <= previous {
			return recorded{}, fmt.Errorf("timestamp %d is negative or not after the one before it", t)
		}
		previous = t
		v, err := strconv.ParseFloat(line.Values[i], 64)
		if err != nil {
			return recorded{}, err
		}
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			s.times, s.values = append(s.times, t), append(s.values, v)
		}
	}
	return s, nil
}
