package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/framerail/framerail/physics/scenes"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Task is a stage without events, which either kind of loop can run.
type Task struct {
	Name  string
	After []string // earlier tasks
	Do    func(stage.Parallel)
}

func ofTasks(name, about string, config pipeline.Config, tasks func() ([]Task, error)) Workload {
	return Workload{
		Name: name, About: about, Config: config,
		Build: func(p *pipeline.Pipeline) error {
			list, err := tasks()
			for _, task := range list {
				task.addTo(p)
			}
			return err
		},
		Baseline: func(context.Context, pipeline.Config) ([]Task, error) { return tasks() },
	}
}

func (t Task) addTo(p *pipeline.Pipeline, options ...stage.Option) {
	p.Add(t.Name, stage.Func(func(f *stage.Frame) error {
		t.Do(f)
		return nil
	}), append(options, stage.After(t.After...))...)
}

func burning(name string, cost time.Duration, after ...string) Task {
	burner := NewBurner()
	return Task{name, after, func(stage.Parallel) { burner.Burn(cost) }}
}

func pacedTasks() (tasks []Task, _ error) {
	for _, name := range []string{"ai", "physics", "audio", "render"} {
		tasks = append(tasks, burning(name, 50*time.Microsecond))
	}
	return tasks, nil
}

func emptyTasks() (tasks []Task, _ error) {
	for i := range 4 {
		tasks = append(tasks, Task{Name: fmt.Sprint("empty ", i), Do: func(stage.Parallel) {}})
	}
	return tasks, nil
}

func graphTasks() (tasks []Task, _ error) {
	const side = 8
	name := func(layer, i int) string { return fmt.Sprintf("layer %d, stage %d", layer, i%side) }
	for layer := range side {
		for i := range side {
			var after []string
			if layer > 0 {
				after = []string{name(layer-1, i), name(layer-1, i+1)}
			}
			tasks = append(tasks, burning(name(layer, i), time.Microsecond, after...))
		}
	}
	return tasks, nil
}

func particleTasks() ([]Task, error) {
	type particle struct{ x, y, z, vx, vy, vz float32 }
	const count, dt = 100_000, 1. / 60
	particles := make([]particle, count)
	for i := range particles {
		particles[i] = particle{vx: float32(i % 7), vy: float32(i % 11), vz: float32(i % 13)}
	}
	move := func(c stage.Chunk) {
		chunk := particles[c.Lo:c.Hi]
		for i := range chunk {
			p := &chunk[i]
			p.x, p.y, p.z = p.x+p.vx*dt, p.y+p.vy*dt, p.z+p.vz*dt
		}
	}
	return []Task{{Name: "particles", Do: func(loop stage.Parallel) { loop.For(count, 1024, move) }}}, nil
}

func pyramidTasks() ([]Task, error) {
	world, err := scenes.Pyramid(100).World()
	if err != nil {
		return nil, err
	}
	return []Task{{Name: "physics", Do: func(loop stage.Parallel) {
		if err := world.Step(loop, scenes.Dt); err != nil {
			panic(err) // a standard scene and a constant step leave nothing to go wrong
		}
	}}}, nil
}
