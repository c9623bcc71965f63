package telnet

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

// BenchmarkDecode measures lines of known series from the read up to the commit.
func BenchmarkDecode(b *testing.B) {
	var lines []byte
	for _, r := range ingesttest.Devops() {
		lines = fmt.Appendf(lines, "put %s %d %d", r.Metric, r.Seconds, r.Value)
		for _, tag := range r.Tags {
			lines = fmt.Appendf(lines, " %s=%s", tag[0], tag[1])
		}
		lines = append(lines, '\n')
	}
	backend := ingesttest.New(b)
	s := newSession(New(backend.DB, backend.Refusals, Options{}), nil)
	decode := func() {
		for r := bytes.NewReader(lines); r.Len() > 0; {
			if err := s.consume(b.Context(), r); err != nil {
				b.Fatal(err)
			}
		}
	}
	decode()
	if err := s.reply(b.Context()); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		decode()
		s.batch.Close()
		s.batch = nil
	}
	ingesttest.ReportPerSample(b)
}
