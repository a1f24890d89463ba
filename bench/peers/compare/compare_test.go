package main

import (
	"strings"
	"testing"

	"github.com/framerail/framerail/bench/peers/internal/results"
)

func TestTableHasMediansRatiosAndOverhead(t *testing.T) {
	var all scores
	for line := range strings.Lines(`goos: linux
BenchmarkGraph/warm/framerail
BenchmarkGraph/warm/framerail 10 33000 ns/op 32000 floor-ns
BenchmarkGraph/warm/openmp    10 36000 ns/op 32000 floor-ns 200 cpu-%
BenchmarkGraph/warm/framerail 10 99000 ns/op 32000 floor-ns
BenchmarkGraph/warm/framerail 10 32500 ns/op 32000 floor-ns
Benchmark failed on line 3
PASS`) {
		if result, ok := results.Parse(line); ok {
			all.add(result)
		}
	}
	var out strings.Builder
	all.print(&out)
	want := "Graph/warm: floor 32.0 µs ns/op above floor cpu-% framerail 33.0 µs 1.00 µs - openmp 36.0 µs (1.09×) 4.00 µs (4.00×) 200"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got\n%s", out.String())
	}
}

func TestBenchPattern(t *testing.T) {
	got, err := benchPattern([]string{"BenchmarkGraph", "paced//a|b"})
	if want := "^(?i:(Benchmark)?(Graph))$|^(?i:(Benchmark)?(paced))$//^(?i:(Benchmark)?(a|b))$"; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	for _, bad := range []string{"Graph/(", "-rounds"} {
		if _, err := benchPattern([]string{"Queue", bad}); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
