package input

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// NewInbox makes the inbox through which input enters p. A window makes it for
// you; a headless run makes it to post events of its own, or to replay a
// journal that was recorded in a window.
func NewInbox(p *pipeline.Pipeline) *pipeline.Inbox[Event] {
	return pipeline.NewInbox[Event](p, "input")
}

// Load gives m the bindings in a file from [SaveBindings], if there is one. Call it before p starts. They arrive in the
// first frame through an inbox, so a journal records them, and replays the same whatever the file holds by then.
//
// As with [Mapper.Rebind], the error names the bindings that m has no action for, and the others are still loaded.
func (m *Mapper) Load(p pipeline.Scope, path string) error {
	saved, err := LoadBindings(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	saved = slices.DeleteFunc(saved, func(r Rebind) bool {
		_, unknown := m.actionOf(r)
		err = errors.Join(err, unknown)
		return unknown != nil
	})
	_, refused := pipeline.NewInbox[Rebind](p, "bindings", pipeline.Capacity(max(len(saved), 1))).PostAll(saved)
	return errors.Join(err, refused)
}

// ports connects a Mapper to a pipeline.
type ports struct {
	events   *stage.Reader[Event]
	switches *stage.Reader[Switch]
	assigns  *stage.Reader[Assign]
	rebinds  *stage.Reader[Rebind]
	values   *stage.Publisher[Actions]
	out      *stage.Writer[Action]
	snapshot *stage.Publisher[State]
}

// Init implements [stage.Stage]. The mapper runs inline, so every ordinary
// stage sees a key's action in the frame that the key arrived.
func (m *Mapper) Init(s *stage.Setup) error {
	s.Apply(stage.Inline())
	s.State("mapper", &m.memory)
	m.ports = ports{
		events: stage.Read[Event](s), switches: stage.Read[Switch](s), assigns: stage.Read[Assign](s), rebinds: stage.Read[Rebind](s),
		out: stage.Write[Action](s), snapshot: stage.Publish[State](s), values: stage.Publish[Actions](s),
	}
	return nil
}

// Tick implements [stage.Stage]. Changes to the mapper take effect before the frame's events.
func (m *Mapper) Tick(*stage.Frame) error {
	m.actions = m.actions[:0]
	err := errors.Join(each(m.rebinds, m.rebind), each(m.assigns, m.assign), each(m.switches, m.turn))
	m.emit(m.actions)
	m.emit(m.Update(m.events.Events()))
	*m.snapshot.Next() = m.state
	m.measure(m.values.Next())
	return err
}

func each[T any](changes *stage.Reader[T], apply func(T) error) error {
	for _, change := range changes.Events() {
		if err := apply(change); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mapper) emit(actions []Action) {
	for _, a := range actions {
		m.out.Emit(a)
	}
}
