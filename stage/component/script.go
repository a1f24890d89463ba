package component

import (
	"errors"

	"github.com/framerail/framerail/stage/entity"
)

// Script runs a file for an entity. The scene needs a host: see package stage/script.
type Script struct {
	File string // within the host's folder; its extension picks the language
}

// ScriptHost runs a scene's scripts.
type ScriptHost interface {
	AttachScript(e entity.ID, file string) error
	DetachScript(e entity.ID)
}

// SetScriptHost gives the scene its host. script.NewHost calls it.
func (s *Scene) SetScriptHost(host ScriptHost) error {
	if s.scripts != nil {
		return errors.New("component: the scene has a script host already (give that one all the languages)")
	}
	s.scripts = host
	return nil
}

// Attach implements [Component].
func (p Script) Attach(s *Scene, e entity.ID) error {
	if s.scripts == nil {
		return errors.New("the scene has no script host (call script.NewHost first)")
	}
	return s.scripts.AttachScript(e, p.File)
}

// Detach implements [Component].
func (Script) Detach(s *Scene, e entity.ID) {
	if s.scripts != nil {
		s.scripts.DetachScript(e)
	}
}
