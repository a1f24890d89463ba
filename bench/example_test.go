package bench_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func addStages(p *pipeline.Pipeline, _ int) error {
	p.Add("simulate", stage.Func(func(*stage.Frame) error { return nil }))
	return nil
}

func ExampleMeasure() {
	ctx, p := context.Background(), pipeline.New(pipeline.Config{Rate: 2000, Frames: 50})
	run, err := bench.Measure(ctx, p, bench.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.Frames, "frames, after", run.Warmup)
	// Output: 45 frames, after 5
}

func ExampleProgram() {
	players := flag.Int("players", 8, "make room for `N` players")
	bench.Program{
		Config: pipeline.Config{Rate: 128},
		Build:  func(p *pipeline.Pipeline) error { return addStages(p, *players) },
	}.Main()
}

func ExampleMeter_Spiked() {
	p := pipeline.New(pipeline.Config{})
	meter := bench.NewMeter(p, bench.Options{Detail: bench.SpikesOnly})
	go func() {
		for range meter.Spiked() {
			worst := meter.Report().Spikes[0]
			log.Printf("frame %d took %v: %s", worst.Frame.Number, worst.Frame.Latency(), worst.Describe())
		}
	}()
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	_ = meter.Report().WriteJSON(os.Stdout)
}

func ExampleNewMeter() {
	p := pipeline.New(pipeline.Config{})
	meter := bench.NewMeter(p, bench.Options{})
	http.Handle("/frames/", http.StripPrefix("/frames", live.New(meter)))
}
