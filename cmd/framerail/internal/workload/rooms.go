package workload

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

func roomsWorkload() Workload {
	w := ofTasks("rooms", "1,000 pipelines of three 5 µs stages at 30 Hz, as on a match server", pipeline.Config{Rate: 30}, func() ([]Task, error) {
		const each = 5 * time.Microsecond
		return []Task{burning("input", each), burning("simulate", each, "input"), burning("send", each, "simulate")}, nil
	})
	w.Rooms = 1000
	return w
}

// openRooms starts the rooms at even intervals over a few periods, as matches begin
// at any moment, and returns when they have all ended.
func (w Workload) openRooms(ctx context.Context, settings bench.Settings, run func(ctx context.Context, room int) error) error {
	if settings.Duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, settings.Duration)
		defer cancel()
	}
	rooms, ctx := errgroup.WithContext(ctx)
	spread := min(time.Duration(3*float64(time.Second)/settings.Config.Rate), time.Second)
	for room := range w.Rooms {
		rooms.Go(func() error {
			ctx, cancel := context.WithCancel(ctx) // or all would share the lock of one channel
			defer cancel()
			time.Sleep(spread * time.Duration(room) / time.Duration(w.Rooms))
			return run(ctx, room)
		})
	}
	return rooms.Wait()
}

// RunRooms runs w.Rooms pipelines side by side.
func (w Workload) RunRooms(ctx context.Context, settings bench.Settings, meter *bench.Rooms) error {
	rooms := make([]*pipeline.Pipeline, w.Rooms)
	for i := range rooms {
		rooms[i] = pipeline.New(settings.Config)
		if err := w.Build(rooms[i]); err != nil {
			return err
		}
		meter.Add(fmt.Sprint("room ", i+1), rooms[i])
	}
	return w.openRooms(ctx, settings, func(ctx context.Context, room int) error { return rooms[room].Run(ctx) })
}

// MeasureRoomsBaseline runs each room on a goroutine and a time.Ticker of its own.
func (w Workload) MeasureRoomsBaseline(ctx context.Context, settings bench.Settings) (*report.Run, error) {
	config, warmup := settings.Config, settings.Options.Warmup
	if warmup == 0 {
		if warmup = max(int(config.Rate/4), 1); config.Frames > 0 {
			warmup = min(warmup, int(config.Frames/10))
		}
	}
	meter, err := bench.NewLoopMeter(config, bench.Options{Name: "a goroutine and a ticker each", Warmup: cmp.Or(max(warmup, 0)*w.Rooms, bench.NoWarmup)})
	if err != nil {
		return nil, err
	}
	var metering sync.Mutex
	err = w.openRooms(ctx, settings, func(ctx context.Context, _ int) error {
		return w.runPlainly(ctx, config, 1, func(r *pipeline.Record) {
			metering.Lock()
			defer metering.Unlock()
			meter.Observe(r)
		})
	})
	meter.Close()
	return meter.Report(), err
}
