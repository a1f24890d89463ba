package component

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framerail/framerail/stage/entity"
)

// These stand for an entity, as an [Effect]'s Target or as a whole parameter of its Action.
const (
	Self  = "$self"  // the entity that has the component
	Other = "$other" // the entity that entered or left a trigger
)

// Effect is an action that a component fires.
type Effect struct {
	Target string // Self, Other, or an entity's name or ID, which is looked up each time; "" is Self
	Action string // as entity.Parse reads it
}

// Fire returns the effects of running each action on one target.
func Fire(target string, actions ...string) []Effect {
	effects := make([]Effect, len(actions))
	for i, action := range actions {
		effects[i] = Effect{target, action}
	}
	return effects
}

type effect struct {
	target string
	action entity.Action
}

func parseEffects(effects []Effect, hasOther bool) (parsed []effect, err error) {
	for _, e := range effects {
		action, err := entity.Parse(e.Action)
		if err != nil {
			return nil, err
		}
		if !hasOther && (e.Target == Other || slices.Contains(action.Params, Other)) {
			return nil, fmt.Errorf("the effect %v uses %s, which only a trigger has", action, Other)
		}
		parsed = append(parsed, effect{e.Target, action})
	}
	return parsed, nil
}

// fire runs every effect, whichever fail.
func (s *Scene) fire(effects []effect, from entity.Origin, self, other entity.ID) (err error) {
	s.firing++
	defer func() { s.firing-- }()
	for _, e := range effects {
		if failure := s.fireOne(e, from, self, other); failure != nil {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Scene) fireOne(e effect, from entity.Origin, self, other entity.ID) (err error) {
	target := self
	switch e.target {
	case "", Self:
	case Other:
		target = other
	default:
		if target, err = s.world.Find(e.target); err != nil {
			return fmt.Errorf("cannot fire %v: %w", e.action, err)
		}
	}
	if !s.world.Alive(target) { // it left by being removed, or an earlier effect removed it
		return nil
	}
	action := e.action
	if slices.Contains(action.Params, Self) || slices.Contains(action.Params, Other) {
		action.Params = slices.Clone(action.Params)
		for i, param := range action.Params {
			switch param {
			case Self:
				action.Params[i] = s.world.Name(self)
			case Other:
				action.Params[i] = s.world.Name(other)
			}
		}
	}
	result, err := s.world.ExecFrom(from, target, action)
	if err == nil && result.Handled == 0 && e.target != Other { // visitors differ, but a chosen target was meant to respond
		return fmt.Errorf("nothing on %s handles %v", s.world.Name(target), action)
	}
	return err
}
