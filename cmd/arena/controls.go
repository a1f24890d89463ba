package main

import (
	"slices"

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

// readKeys returns the function that turns each frame's input into what this process's player holds.
func readKeys() func([]input.Event) Controls {
	var keys input.State
	return func(events []input.Event) (held Controls) {
		keys.Update(events)
		for i, b := range bindings {
			// A key that is let go in the frame of its press still counts in that.
			if slices.ContainsFunc(b.keys, func(key input.Key) bool { return keys.Held(key) || keys.Pressed(key) }) {
				held |= 1 << i
			}
		}
		return held
	}
}
