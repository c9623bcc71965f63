package remotewrite

// A version is what tells the protocol's two messages apart, beyond their labels.
type version struct {
	message             string // its name in a Content-Type
	histogram, exemplar tag    // the fields of a TimeSeries
	hasStarts           bool   // samples and histograms may carry start timestamps
	reportsWritten      bool   // answers must say how much was written
}

var (
	version1 = &version{message: "prometheus.WriteRequest", exemplar: 3<<3 | delimited, histogram: 4<<3 | delimited}
	version2 = &version{
		message: "io.prometheus.write.v2.Request", histogram: 3<<3 | delimited, exemplar: 4<<3 | delimited,
		hasStarts: true, reportsWritten: true,
	}
)

// The fields of the two requests, which have none in common.
const (
	v1Series   = 1<<3 | delimited
	v1Metadata = 3<<3 | delimited
	v2Symbol   = 4<<3 | delimited
	v2Series   = 5<<3 | delimited
)

// The fields that a TimeSeries has in both versions. An Exemplar's labels have
// the same number.
const (
	seriesLabel  = 1<<3 | delimited
	seriesSample = 2<<3 | delimited
)
