package remote

import (
	"context"
	"errors"
	"time"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// place is where a server or a link adds its stages.
type place struct {
	scope     pipeline.Scope
	pipeline  *pipeline.Pipeline
	loaded    bool         // by a recipe, so the frames are running already
	inherited core.Options // what its groups hand down; known after the first addOwn
}

func placeOf(in pipeline.Scope) place {
	if g, ok := in.(*pipeline.Group); ok {
		return place{scope: in, pipeline: g.Pipeline(), loaded: g.Loaded()}
	}
	return place{scope: in, pipeline: in.(*pipeline.Pipeline)}
}

// addOwn adds an External stage of this package's. Of its groups' options it takes only the failure policy.
func (p *place) addOwn(name string, init func(*stage.Setup) stage.Func, opts ...stage.Option) {
	p.scope.Add(name, stage.New(init), func(o *core.Options) {
		p.inherited, *o = *o, core.Options{External: true, OnFailure: o.OnFailure}
		core.Apply(o, opts)
	})
}

func declaring(setup *stage.Setup) *core.Stage { return core.Declaring((*core.Setup)(setup)) }

// untilStopped returns a context that also ends with the pipeline's Stop.
func untilStopped(parent context.Context, w *core.World) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		for looks := time.Tick(20 * time.Millisecond); !w.Stopping.Load(); {
			select {
			case <-looks:
			case <-ctx.Done():
				return
			}
		}
		cancel()
	}()
	return ctx, cancel
}

// unlessCancelled returns nil for a wait that a stop has ended.
func unlessCancelled(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
