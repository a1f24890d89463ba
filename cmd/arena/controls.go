package main

import (
	"slices"

	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/input"
)

// Controls is what a player holds: a bit for each of the bindings. It is all that a guest sends.
type Controls uint8

var bindings = [...]struct {
	action string
	keys   []input.Key
}{
	{"WalkForward", []input.Key{input.KeyW, input.KeyUp, input.PadUp}},
	{"WalkBackward", []input.Key{input.KeyS, input.KeyDown, input.PadDown}},
	{"WalkLeft", []input.Key{input.KeyA, input.KeyLeft, input.PadLeft}},
	{"WalkRight", []input.Key{input.KeyD, input.KeyRight, input.PadRight}},
	{"Blast", []input.Key{input.KeySpace, input.PadA}},
}

func controlOf(key input.Key) (c Controls) {
	for i, b := range bindings {
		if slices.Contains(b.keys, key) {
			c |= 1 << i
		}
	}
	return c
}

// readKeys returns the stage that tells the session what this process's player holds.
func readKeys(session *netplay.Session[Controls]) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		events := stage.Read[input.Event](s)
		var down []input.Key
		return func(*stage.Frame) error {
			var held Controls // a key that is let go in the frame of its press still counts in that
			for _, e := range events.Events() {
				if e.Kind == input.Press || e.Kind == input.Release {
					down = slices.DeleteFunc(down, func(key input.Key) bool { return key == e.Key })
				}
				if e.Kind == input.Press {
					down, held = append(down, e.Key), held|controlOf(e.Key)
				}
			}
			for _, key := range down {
				held |= controlOf(key)
			}
			session.Set(held)
			return nil
		}
	})
}
