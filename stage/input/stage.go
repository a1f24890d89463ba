package input

import (
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// NewInbox makes the inbox through which input enters p. A window makes it for
// you; a headless run makes it to post events of its own, or to replay a
// journal that was recorded in a window.
func NewInbox(p *pipeline.Pipeline) *pipeline.Inbox[Event] {
	return pipeline.NewInbox[Event](p, "input")
}

// ports connects a Mapper to a pipeline.
type ports struct {
	events   *stage.Reader[Event]
	switches *stage.Reader[Switch]
	out      *stage.Writer[Action]
	snapshot *stage.Publisher[State]
}

// Init implements [stage.Stage]. The mapper runs inline, so every ordinary
// stage sees a key's action in the frame that the key arrived.
func (m *Mapper) Init(s *stage.Setup) error {
	s.Apply(stage.Inline())
	m.ports = ports{stage.Read[Event](s), stage.Read[Switch](s), stage.Write[Action](s), stage.Publish[State](s)}
	return nil
}

// Tick implements [stage.Stage]. Switches take effect before the frame's events.
func (m *Mapper) Tick(*stage.Frame) error {
	for _, s := range m.switches.Events() {
		ended, err := m.Switch(s)
		if err != nil {
			return err
		}
		m.emit(ended)
	}
	m.emit(m.Update(m.events.Events()))
	*m.snapshot.Next() = m.state
	return nil
}

func (m *Mapper) emit(actions []Action) {
	for _, a := range actions {
		m.out.Emit(a)
	}
}
