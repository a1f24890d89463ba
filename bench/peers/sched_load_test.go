//go:build unix

package peers

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/peers/internal/native"
	"github.com/framerail/framerail/bench/peers/internal/results"
	"github.com/framerail/framerail/bench/peers/internal/work"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// schedLoad is a frame's work, in the form that each kind of contestant takes.
type schedLoad struct {
	layers   [][]schedTask            // Go peers run these one after another
	add      func(*pipeline.Pipeline) // adds Framerail's stages
	settings native.Settings
	threads  int  // 0 is every contestant's default
	hasFloor bool // whether the serial time, shared among the CPUs, is a floor
}

// schedStages is layers of equal stages, each after two of the layer above. Peers
// without dependencies wait between layers, which costs them less.
func schedStages(layers, width int, each time.Duration) schedLoad {
	job := work.Lasting(each)
	name := func(layer, i int) string { return fmt.Sprintf("stage-%d-%d", layer, i%width) }
	layer := slices.Repeat([]schedTask{func() error { job.Do(); return nil }}, width)
	return schedLoad{
		layers: slices.Repeat([][]schedTask{layer}, layers),
		add: func(p *pipeline.Pipeline) {
			for n := range layers * width {
				var options []stage.Option
				if above := n/width - 1; above >= 0 {
					options = append(options, stage.After(name(above, n), name(above, n+1)))
				}
				p.Add(name(n/width, n), stage.Func(func(*stage.Frame) error { job.Do(); return nil }), options...)
			}
		},
		settings: native.Settings{"workload": "stages", "layers": layers, "width": width, "job": uint64(job)},
		hasFloor: each > 0,
	}
}

func schedFourStages() schedLoad { return schedStages(1, 4, 50*time.Microsecond) }

func (l schedLoad) peerThreads() int {
	if l.threads > 0 {
		return l.threads
	}
	return runtime.GOMAXPROCS(0)
}

// goFrame returns a function that runs one frame on a Go peer.
func (l schedLoad) goFrame(b *testing.B, start schedExecutor) func() {
	runAll := start(b, l.peerThreads())
	return func() {
		for _, layer := range l.layers {
			runAll(layer)
		}
	}
}

func (l schedLoad) pipeline(b *testing.B, config pipeline.Config) *pipeline.Pipeline {
	config.Threads = l.threads
	p := pipeline.New(config)
	l.add(p)
	b.Cleanup(func() { schedCheck(b, p.Close()) })
	return p
}

// runNative runs a contestant that is named program or program-variant.
func (l schedLoad) runNative(b *testing.B, contestant string, extra native.Settings) native.Report {
	program, variant, _ := strings.Cut(contestant, "-")
	settings := native.Settings{"threads": l.peerThreads(), "variant": variant}
	maps.Copy(settings, l.settings)
	maps.Copy(settings, extra)
	return native.Run(b, program, settings)
}

// reportFloor measures the floor again for each contestant, as the machine's speed wanders.
func (l schedLoad) reportFloor(b *testing.B) {
	if l.hasFloor {
		cpus := min(runtime.GOMAXPROCS(0), runtime.NumCPU(), len(l.layers[0]))
		b.ReportMetric(work.Measure(l.goFrame(b, schedSerial))/float64(cpus), results.FloorUnit)
	}
}

func schedCheck(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Error(err)
	}
}
