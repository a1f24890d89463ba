package workload

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// MeasureBaseline runs the workload as a plain Go program would: a time.Ticker
// starts each frame, and an errgroup runs each layer of tasks and each loop.
func (w Workload) MeasureBaseline(ctx context.Context, settings bench.Settings, threads int) (*report.Run, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	meter, err := bench.NewLoopMeter(settings.Config, bench.Options{Name: "time.Ticker and errgroup", Warmup: settings.Options.Warmup, Duration: settings.Duration})
	if err != nil {
		return nil, err
	}
	var timer *time.Timer
	err = w.runPlainly(ctx, settings.Config, threads, func(r *pipeline.Record) {
		if meter.Observe(r); timer == nil && settings.Duration > 0 { // building the work is no part of the run
			timer = time.AfterFunc(settings.Duration, cancel)
		}
	})
	if timer != nil {
		timer.Stop()
	}
	meter.Close()
	return meter.Report(), err
}

// runPlainly runs frames until ctx ends, or for config.Frames.
func (w Workload) runPlainly(ctx context.Context, config pipeline.Config, threads int, observe func(*pipeline.Record)) error {
	tasks, err := w.Baseline(ctx, config)
	if err != nil {
		return err
	}
	frame := plainFrame{layers: layersOf(tasks), threads: threads}
	var record pipeline.Record
	var ticks <-chan time.Time
	if config.Pace != pipeline.Free {
		record.Period = max(time.Duration(float64(time.Second)/config.Rate), 1)
		ticker := time.NewTicker(record.Period)
		defer ticker.Stop()
		ticks = ticker.C
	}
	for ; ctx.Err() == nil && (config.Frames == 0 || record.Number < config.Frames); record.Number++ {
		if !await(ctx, ticks, &record) {
			break
		}
		frame.run()
		record.End = clock.Now()
		record.Missed = record.Period > 0 && record.End > record.Due+record.Period
		observe(&record)
	}
	return nil
}

// await starts the next frame's record. A tick holds the time at which it fell due.
func await(ctx context.Context, ticks <-chan time.Time, r *pipeline.Record) bool {
	if ticks == nil {
		r.Start = clock.Now()
		r.Due = r.Start
		return true
	}
	select {
	case tick := <-ticks:
		r.Start = clock.Now()
		due := min(clock.Of(tick), r.Start)
		if r.Number > 0 { // a ticker drops the ticks that nobody was ready for
			r.Slip = max((due-r.Due).Round(r.Period)-r.Period, 0)
		}
		r.Due = due
		return true
	case <-ctx.Done():
		return false
	}
}

// layersOf puts each task in the first layer below all that it runs after.
func layersOf(tasks []Task) (layers [][]Task) {
	layerOf := map[string]int{}
	for _, task := range tasks {
		layer := 0
		for _, before := range task.After {
			layer = max(layer, layerOf[before]+1)
		}
		if layerOf[task.Name] = layer; layer == len(layers) {
			layers = append(layers, nil)
		}
		layers[layer] = append(layers[layer], task)
	}
	return layers
}

type plainFrame struct {
	layers  [][]Task
	threads int
}

func (f *plainFrame) run() {
	for _, layer := range f.layers {
		f.each(len(layer), func(i int) { layer[i].Do(f) })
	}
}

// For gives each thread an equal share of the chunks.
func (f *plainFrame) For(n, grain int, body func(stage.Chunk)) {
	chunks := (n + grain - 1) / grain
	shares := min(f.threads, chunks)
	f.each(shares, func(share int) {
		for i := chunks * share / shares; i < chunks*(share+1)/shares; i++ {
			body(stage.Chunk{Index: i, Lo: i * grain, Hi: min(n, (i+1)*grain)})
		}
	})
}

// each starts no goroutine where it would have no company.
func (f *plainFrame) each(n int, do func(int)) {
	var group errgroup.Group
	for i := range n {
		if n == 1 || f.threads == 1 {
			do(i)
			continue
		}
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // no task fails
}
