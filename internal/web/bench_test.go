//go:build !race

package web_test

import (
	"strings"
	"testing"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/web"
)

// BenchmarkArena times the default arena's simulation in Chromium, at 60 Hz. It runs
// headless, since WebGL with no graphics card would take the CPUs from it.
func BenchmarkArena(b *testing.B) {
	page := startBrowser(b)
	address := serve(b, web.Program{Package: arena})
	for b.Loop() {
		page.Navigate(address + "?headless&frames=900&warmup=240&json")
		page.Shows("#console", "The program has ended.")
	}
	output := printed(page)
	run, err := report.Read(strings.NewReader(output[strings.Index(output, "{") : strings.LastIndex(output, "}")+1]))
	if err != nil {
		b.Fatal(err)
	}
	var simulation, rest float64
	for _, s := range run.Stages {
		each := s.Wall.Sum.Seconds() * 1000 / float64(run.Frames)
		if b.Logf("%-26s %.3f ms a frame, p99 %v", s.Name, each, s.Wall.P99); strings.HasPrefix(s.Name, "game/") {
			simulation += each
		} else {
			rest += each
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(simulation, "simulation-ms/frame")
	b.ReportMetric(rest, "presentation-ms/frame")
}
