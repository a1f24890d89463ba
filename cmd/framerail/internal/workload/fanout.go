package workload

import (
	"context"
	"fmt"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

const fanoutEvents = 10_000

// sample is an event of 32 bytes. K makes four types of it.
type sample[K any] struct {
	Value uint64
	_     [3]uint64
}

type (
	north struct{}
	east  struct{}
	south struct{}
	west  struct{}
)

type producer struct {
	north *stage.Writer[sample[north]]
	east  *stage.Writer[sample[east]]
	south *stage.Writer[sample[south]]
	west  *stage.Writer[sample[west]]
}

func (p *producer) Init(s *stage.Setup) error {
	*p = producer{stage.Write[sample[north]](s), stage.Write[sample[east]](s), stage.Write[sample[south]](s), stage.Write[sample[west]](s)}
	return nil
}

func (p *producer) Tick(*stage.Frame) error {
	for i := range uint64(fanoutEvents / 4) {
		p.north.Emit(sample[north]{Value: i})
		p.east.Emit(sample[east]{Value: i})
		p.south.Emit(sample[south]{Value: i})
		p.west.Emit(sample[west]{Value: i})
	}
	return nil
}

type summer[K any] struct {
	in  *stage.Reader[sample[K]]
	sum uint64
}

func (c *summer[K]) Init(s *stage.Setup) error {
	c.in = stage.Read[sample[K]](s)
	s.Hash("sum", &c.sum)
	return nil
}

func (c *summer[K]) Tick(*stage.Frame) error {
	sum, events := c.sum, c.in.Events()
	for i := range events {
		sum += events[i].Value
	}
	c.sum = sum
	return nil
}

func buildFanout(p *pipeline.Pipeline) error {
	p.Add("produce", new(producer))
	for i, sum := range []stage.Stage{new(summer[north]), new(summer[east]), new(summer[south]), new(summer[west])} {
		p.Add(fmt.Sprint("sum ", i), sum, stage.After("produce"))
	}
	return nil
}

// fanoutBaseline sends the events down a channel for each type.
func fanoutBaseline(context.Context, pipeline.Config) ([]Task, error) {
	var channels [4]chan sample[north]
	tasks := []Task{{Name: "produce", Do: func(stage.Parallel) {
		for i := range uint64(fanoutEvents) {
			channels[i%4] <- sample[north]{Value: i / 4}
		}
	}}}
	for i := range channels {
		channels[i] = make(chan sample[north], fanoutEvents/4)
		var sum uint64
		tasks = append(tasks, Task{Name: fmt.Sprint("sum ", i), After: []string{"produce"}, Do: func(stage.Parallel) {
			for range fanoutEvents / 4 {
				sum += (<-channels[i]).Value
			}
		}})
	}
	return tasks, nil
}
