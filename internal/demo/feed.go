package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/prompb"
)

// stepsPerFault is how often the faulty sensor speaks.
const stepsPerFault = 4

// feed sends the shop's metrics by remote write, and its warehouse's temperatures as OpenTSDB's points.
type feed struct {
	url     string
	client  *http.Client
	shop    shop
	scrapes scrapes
	points  []point
	steps   int
}

type point struct {
	Metric    string            `json:"metric"`
	Timestamp int64             `json:"timestamp"`
	Value     any               `json:"value"`
	Tags      map[string]string `json:"tags"`
}

func temperature(room string, t time.Time, value any) point {
	return point{"warehouse.temperature", t.Unix(), value, map[string]string{"room": room}}
}

func newFeed(address string) *feed {
	return &feed{
		url:     "http://" + address,
		client:  &http.Client{Transport: &http.Transport{}},
		shop:    shop{opened: time.Now()},
		scrapes: scrapes{series: map[string]*series{}},
	}
}

func (f *feed) close() { f.client.CloseIdleConnections() }

func (f *feed) backfill(ctx context.Context, end time.Time) error {
	for t := end.Add(-history); t.Before(end); t = t.Add(historyStep) {
		f.measure(t)
	}
	return f.send(ctx)
}

func (f *feed) advance(ctx context.Context) error {
	now := time.Now().Round(0) // the wall clock, which also runs while the machine sleeps
	if !now.After(f.scrapes.now) {
		return nil // it was set back
	}
	f.measure(now)
	if err := f.send(ctx); err != nil {
		return err
	}
	if f.steps++; f.steps%stepsPerFault != 1 {
		return nil
	}
	faults := []point{temperature("attic", now, "n/a"), temperature("attic", now.AddDate(1, 0, 0), 21.5)}
	return f.put(ctx, http.StatusBadRequest, faults[f.steps/stepsPerFault%len(faults)])
}

func (f *feed) measure(t time.Time) {
	f.scrapes.scrape(t, f.shop.report)
	for room, usual := range map[string]float64{"dock": 14, "freezer": -18, "office": 21} {
		f.points = append(f.points, temperature(room, t, math.Round(10*(usual+2*drift(t, 20*time.Minute, room)))/10))
	}
}

// send writes what has been measured since the last call.
func (f *feed) send(ctx context.Context) error {
	points := f.points
	f.points = nil
	message, err := (&prompb.WriteRequest{Timeseries: f.scrapes.take()}).Marshal()
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/x-protobuf"}, "Content-Encoding": {"snappy"}}
	if err := f.post(ctx, "/api/v1/write", header, snappy.Encode(nil, message), http.StatusNoContent); err != nil {
		return err
	}
	return f.put(ctx, http.StatusNoContent, points...)
}

func (f *feed) put(ctx context.Context, want int, points ...point) error {
	body, err := json.Marshal(points)
	if err != nil {
		return err
	}
	return f.post(ctx, "/api/put", http.Header{"Content-Type": {"application/json"}}, body, want)
}

func (f *feed) post(ctx context.Context, path string, header http.Header, body []byte, want int) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	response, err := f.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != want {
		err = fmt.Errorf("%s answered %s: %s", path, response.Status, answer)
	}
	return err
}
