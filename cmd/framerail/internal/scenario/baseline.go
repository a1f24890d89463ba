package scenario

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// baseline returns the scenario as a plain Go program would have it, with a locked slice for
// each reader's events and a goroutine for each async stage.
func (s *shape) baseline(ctx context.Context, config pipeline.Config) ([]workload.Task, error) {
	plan, err := s.plan()
	if err != nil {
		return nil, err
	}
	post, stages := postOffice{}, map[string]*plainStage{}
	var handlers []*plainStage
	for _, st := range s.stages {
		for _, name := range st.names() {
			p := &plainStage{dummy: dummy{stageShape: st}, post: post, read: post.subscribe(st.reads), handled: post.subscribe(st.handles)}
			p.prepare(rand.New(rand.NewPCG(config.Seed, uint64(len(stages)))))
			if stages[name] = p; len(st.handles) > 0 {
				handlers = append(handlers, p)
			}
		}
	}
	for _, in := range s.inboxes {
		go in.send(ctx, func(events []event) { post.send(in.name, events, in.capacity) })
	}

	// No stage has an empty name, so the handlers' task can.
	tasks := []workload.Task{{Do: func(stage.Parallel) {
		for _, p := range handlers {
			p.burner.Burn(time.Duration(p.handled.take()) * p.eventCost)
		}
	}}}
	var lastInline, lastMain string
	for _, planned := range plan.Stages {
		p := stages[planned.Name]
		task := workload.Task{Name: planned.Name, After: []string{lastInline}, Do: p.tick}
		for _, before := range planned.After {
			task.After = append(task.After, plan.Stages[before].Name)
		}
		switch p.mode {
		case inlineMode:
			lastInline = task.Name
		case mainMode: // they take turns, as they would on one thread
			task.After, lastMain = append(task.After, lastMain), task.Name
		case asyncMode:
			task.Do = p.inBackground(ctx)
		}
		tasks = append(tasks, p.paced(task))
	}
	return tasks, nil
}

// plan has a pipeline work out the order, in which shared state has its part.
func (s *shape) plan() (pipeline.Plan, error) {
	p := pipeline.New(pipeline.Config{Threads: 1, Pin: pipeline.PinNever})
	defer p.Close()
	if err := s.build(p); err != nil {
		return pipeline.Plan{}, err
	}
	return p.Plan()
}

// postOffice has the mailboxes that get each inbox's or stage's events.
type postOffice map[string][]*mailbox

type mailbox struct {
	mu     sync.Mutex
	events []event
}

func (o postOffice) subscribe(sources []string) *mailbox {
	box := new(mailbox)
	for _, name := range sources {
		o[name] = append(o[name], box)
	}
	return box
}

// send loses the events that would fill a mailbox past its capacity.
func (o postOffice) send(source string, events []event, capacity int) {
	for _, box := range o[source] {
		box.mu.Lock()
		box.events = append(box.events, events[:min(len(events), max(capacity-len(box.events), 0))]...)
		box.mu.Unlock()
	}
}

// take empties the mailbox, and returns how many events it held.
func (m *mailbox) take() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	count := len(m.events)
	m.events = m.events[:0]
	return count
}

type plainStage struct {
	dummy
	post          postOffice
	read, handled *mailbox
	emitted       []event
}

func (p *plainStage) tick(loop stage.Parallel) {
	p.work(loop, p.read.take())
	p.emitted = p.emitted[:0]
	for i := range uint64(p.emits) {
		p.emitted = append(p.emitted, event{uint64(p.ticks), i})
	}
	p.post.send(p.name, p.emitted, math.MaxInt)
}

// paced has a task run only in the stage's frames.
func (p *plainStage) paced(task workload.Task) workload.Task {
	do, frame := task.Do, 0
	task.Do = func(loop stage.Parallel) {
		if frame%p.every == 0 {
			do(loop)
		}
		frame++
	}
	return task
}

// inBackground starts the stage's goroutine, and returns what hands it a tick.
func (p *plainStage) inBackground(ctx context.Context) func(stage.Parallel) {
	const usualLimit = 256
	waits, room := backlogs[p.backlog] == stage.Conserve, 1
	if waits {
		room = cmp.Or(p.limit, usualLimit)
	}
	ticks := make(chan struct{}, room)
	go func() {
		for serial := new(stage.Frame); ctx.Err() == nil; {
			select {
			case <-ticks:
				p.tick(serial)
			case <-ctx.Done():
			}
		}
	}()
	return func(stage.Parallel) {
		if waits || len(ticks) == 0 {
			select {
			case ticks <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}
}
