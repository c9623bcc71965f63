package server

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/tsdb"
)

const metricsPath = "/metrics"

// metrics are the server's figures about itself.
type metrics struct {
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newMetrics(store *colstore.Store, db *tsdb.DB) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			figures(out).store(store)
			figures(out).tsdb(db.Stats())
		}),
	)
	return &metrics{
		registry: registry,
		requests: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "halite_http_requests_total",
			Help: "Requests that reached a route, by status.",
		}, []string{"route", "code"}),
		durations: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name:    "halite_http_request_duration_seconds",
			Help:    "Time from a request's last byte until its answer is ready to send.",
			Buckets: []float64{.0001, .0003, .001, .003, .01, .03, .1, .3, 1, 3, 10, 30},
		}, []string{"route"}),
	}
}

func (m *metrics) routes() []httpkit.Route {
	handler := fasthttpadaptor.NewFastHTTPHandler(promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return []httpkit.Route{{Methods: get, Path: metricsPath, Access: httpkit.Read, Handler: handler}}
}

// observe returns route's handler, counted and timed.
func (m *metrics) observe(route httpkit.Route) httpkit.Handler {
	// Only on first use, or idle routes would make up most of the series.
	duration := sync.OnceValue(func() prometheus.Observer { return m.durations.WithLabelValues(route.Path) })
	return func(rc *fasthttp.RequestCtx) {
		status := fasthttp.StatusInternalServerError // stands if the handler panics
		defer func() {
			duration().Observe(time.Since(rc.Time()).Seconds())
			m.requests.WithLabelValues(route.Path, strconv.Itoa(status)).Inc()
		}()
		route.Handler(rc)
		status = rc.Response.StatusCode()
	}
}

// figures reports the statistics of the layers that know nothing of Prometheus's client.
type figures chan<- prometheus.Metric

// report sends a counter if name ends in _total, and otherwise a gauge.
func (f figures) report(name string, value float64, help string, labels prometheus.Labels) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	f <- prometheus.MustNewConstMetric(prometheus.NewDesc("halite_"+name, help, nil, labels), kind, value)
}

func (f figures) count(name string, value int64, help string) {
	f.report(name, float64(value), help, nil)
}

func (f figures) flag(name string, isSet bool, help string) {
	f.report(name, map[bool]float64{true: 1}[isSet], help, nil)
}

func (f figures) store(store *colstore.Store) {
	s := store.Stats()
	f.flag("store_writes_stopped", store.Err() != nil, "1 while writes are refused because storage failed, as on a full disk.")
	f.count("store_memstore_bytes", s.MemstoreBytes, "Memory taken by cells that are not yet in store files.")
	f.count("store_cache_bytes", s.CacheBytes, "Memory taken by the block cache.")
	f.count("store_cache_misses_total", s.CacheMisses, "Blocks that had to be read from a file.")
	f.count("store_files", int64(s.Files), "Store files in use.")
	f.count("store_file_bytes", s.FileBytes, "Size of the store files in use.")
	f.count("store_commits_total", s.Commits, "Records written to the log.")
	f.count("store_log_syncs_total", s.LogSyncs, "Syncs of the log, each for one or more commits.")
	f.count("store_log_bytes_total", s.LogBytes, "Bytes written to the log.")
	f.report("store_log_sync_seconds_total", s.LogSyncTime.Seconds(), "Time spent writing and syncing the log.", nil)
	f.report("store_stall_seconds_total", s.StallTime.Seconds(), "Time that writers waited for a flush to free memory.", nil)
	f.count("store_flushes_total", s.Flushes, "Flushes of memstores to files.")
	f.count("store_compactions_total", s.Compactions, "Compactions of store files.")
	f.count("store_splits_total", s.Splits, "Splits of regions.")
	f.count("store_merges_total", s.Merges, "Merges of regions.")
	f.count("store_background_errors_total", s.BackgroundErrors, "Failures of background work; the server's log names each.")

	regions := map[string]float64{}
	for _, r := range store.Regions() {
		if !slices.Contains(metricTables, r.Table) {
			r.Table = "other" // the right to read metrics is none to list tables
		}
		regions[r.Table]++
	}
	for table, n := range regions {
		f.report("store_regions", n, "Regions of each table of metrics, and of all others together.", prometheus.Labels{"table": table})
	}
}

func (f figures) tsdb(s tsdb.Stats) {
	f.count("tsdb_active_series", s.ActiveSeries, "Series that are in memory for having been written lately.")
	f.count("tsdb_active_series_bytes", s.ActiveSeriesBytes, "Memory taken by active series.")
	f.count("tsdb_index_cache_bytes", s.IndexCacheBytes, "Memory taken by the index's caches.")
	f.count("tsdb_series_created_total", s.SeriesCreated, "Series seen for the first time.")
	f.count("tsdb_samples_appended_total", s.SamplesAppended, "Samples stored.")
}
