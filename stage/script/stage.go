package script

import (
	"log/slog"
	"time"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/input"
)

// The names of the stages that [Host.AddTo] adds.
const (
	FilesStage = "script files"
	RunStage   = "scripts"
)

func (h *Host) logger() *slog.Logger {
	if h.log == nil {
		return slog.Default()
	}
	return h.log
}

// AddTo adds two stages: one that reads the files, whose output a journal
// records, and one that runs the scripts, which gets the options. Call it before
// adding the scene, so that scripts have started by the first request.
//
// Named events are eventbus.Named on the default topic, in both directions.
func (h *Host) AddTo(p pipeline.Scope, opts ...stage.Option) {
	p.Add(FilesStage, stage.New(h.filesStage))
	p.Add(RunStage, stage.New(h.runStage), opts...)
}

func (h *Host) filesStage(s *stage.Setup) stage.Func {
	s.Apply(stage.External(), stage.Stateless(), stage.Uses(h.world))
	s.Cleanup(h.Close)
	sources := stage.Write[source](s)
	return func(*stage.Frame) error {
		sources.EmitAll(h.loader.take(h.files))
		return nil
	}
}

func (h *Host) runStage(s *stage.Setup) stage.Func {
	s.Apply(stage.After(FilesStage), h.scene.Mutates())
	s.State("scripts", &h.hostState)
	s.Hash("script state", h.stored)
	h.log = s.Logger()
	for i := range h.routed {
		h.routed[i].deliver = h.routed[i].declare(s)
	}
	sources, keys := stage.Read[source](s), stage.Read[input.Event](s)
	named, emit := stage.Read[eventbus.Named](s), stage.Write[eventbus.Named](s)
	begins, ends, hits := stage.Read[physics.ContactBegin](s), stage.Read[physics.ContactEnd](s), stage.Read[physics.Hit](s)
	enters, exits := stage.Read[physics.SensorEnter](s), stage.Read[physics.SensorExit](s)
	return func(f *stage.Frame) error {
		if missed := f.Time - h.idle - h.now - f.Delta; missed > f.Delta/2 { // timers wait, as the scene does
			h.idle += missed
		}
		h.run(frame{
			now: max(f.Time-h.idle, min(h.scene.Time(), f.Time)), delta: f.Delta, sources: sources.Events(), named: named.Events(), input: keys.Events(),
			physics: physics.Events{Begins: begins.Events(), Ends: ends.Events(), Hits: hits.Events(), Enters: enters.Events(), Exits: exits.Events()},
		})
		emit.EmitAll(h.emitted)
		h.emitted, h.emittedBytes = h.keeper.Empty(h.emitted), 0
		return nil
	}
}

// Update is a frame without a pipeline. Call it once for each step of the
// physics world, whose events it delivers. It returns the named events that
// scripts get in this frame, valid until the next: their own, and those from Emit.
func (h *Host) Update(dt time.Duration, keys []input.Event) []eventbus.Named {
	h.delivered, h.emitted, h.emittedBytes = h.emitted, h.keeper.Empty(h.delivered), 0
	f := frame{now: h.now + dt, delta: dt, sources: h.loader.take(h.files), named: h.delivered, input: keys}
	if bodies := h.scene.Physics(); bodies != nil {
		f.physics = bodies.Events()
	}
	h.run(f)
	return h.delivered
}

// Emit sends scripts a named event, as their own emit does.
func (h *Host) Emit(event eventbus.Named) { h.emitted = append(h.emitted, event) }
