// Asking the entity stage from outside the frame.
//
// Invariants: mu guards waiting and lastTag. Each waiting channel has room for
// its one answer, and others drops what does not fit, so the stage never blocks.

package console

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

// Name is the name of the console's inbox and stage, and the Sender of its requests.
const Name = "console"

// ErrEnded is the error for a request that the pipeline did not live to answer.
var ErrEnded = errors.New("console: the run has ended")

// Console runs commands against a pipeline's entities.
type Console struct {
	pipeline *pipeline.Pipeline
	inbox    *pipeline.Inbox[entity.Request]
	ended    chan struct{}
	serving  errgroup.Group
	others   chan entity.Response // from further processes, after the first answer

	mu      sync.Mutex
	waiting map[uint64]chan entity.Response
	lastTag uint64

	selected entity.Info
}

// New adds a console's inbox and stage to a pipeline. It reads nothing until
// [Console.Serve], so always add it: then a run that used it replays without it being served.
func New(p *pipeline.Pipeline) *Console {
	c := &Console{
		pipeline: p,
		inbox:    pipeline.NewInbox[entity.Request](p, Name, pipeline.Capacity(256)),
		ended:    make(chan struct{}),
		others:   make(chan entity.Response, 256),
		waiting:  map[uint64]chan entity.Response{},
	}
	p.Add(Name, stage.New(func(s *stage.Setup) stage.Func {
		s.Apply(stage.Presentation())
		s.Cleanup(func() error { close(c.ended); return c.serving.Wait() })
		responses := stage.Read[entity.Response](s)
		return func(*stage.Frame) error {
			for _, r := range responses.Events() {
				if r.Sender == Name && r.To.IsLocal() {
					c.answer(r)
				}
			}
			return nil
		}
	}))
	return c
}

func (c *Console) answer(r entity.Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiter := c.waiting[r.Tag]; waiter != nil {
		delete(c.waiting, r.Tag)
		waiter <- r
	} else if !r.By.IsLocal() {
		select {
		case c.others <- r:
		default:
		}
	}
}

// Ask sends a request, with a Sender and a Tag of its own, and waits for the
// first answer. If ctx ends first, the request may still run. Any goroutine but a stage's may call it.
func (c *Console) Ask(ctx context.Context, r entity.Request) (none entity.Response, err error) {
	if c.pipeline.Replaying() {
		return none, errors.New("console: this is a replay, which takes its requests from the journal")
	}
	answer := make(chan entity.Response, 1)
	c.mu.Lock()
	c.lastTag++
	r.Sender, r.Tag = Name, c.lastTag
	c.waiting[r.Tag] = answer
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, r.Tag)
	}()

	if err := c.inbox.Post(r); errors.Is(err, eventbus.ErrClosed) {
		return none, ErrEnded
	} else if err != nil {
		return none, fmt.Errorf("console: %w", err)
	}
	select {
	case response := <-answer:
		return response, nil
	case <-ctx.Done():
		return none, fmt.Errorf("console: no answer yet, and the request may still run (is the pipeline paused, or without an entity stage?): %w", ctx.Err())
	case <-c.ended:
	}
	select {
	case response := <-answer: // it came in the last frame
		return response, nil
	default:
		return none, ErrEnded
	}
}
